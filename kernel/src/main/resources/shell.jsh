/set mode layerscope concise -quiet
/set truncation layerscope 1000000
/set prompt layerscope "\nlayerscope> " "       ...> "
/set format layerscope display "{value}{post}" expression,varvalue-primary
/set mode -retain layerscope
/set feedback -retain layerscope
/exit
