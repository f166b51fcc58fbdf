"""Writes Python scripts that need ExecuTorch and not Layerscope."""
