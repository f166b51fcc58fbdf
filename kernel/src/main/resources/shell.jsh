/set mode layerscope normal -quiet
/set truncation layerscope 1000000
/set prompt layerscope "\nlayerscope> " "       ...> "
/set format layerscope result "{value}{post}" added,modified,replaced-ok-primary
/set feedback layerscope
