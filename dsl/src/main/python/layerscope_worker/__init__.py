"""The Python side of Layerscope. Java decides; this package calls PyTorch and ExecuTorch."""
