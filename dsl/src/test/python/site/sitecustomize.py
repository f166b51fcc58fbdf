"""Python loads this before each script that a test runs, which then takes a third less time."""

import atexit
import gc

gc.set_threshold(200_000, 10, 10)  # Each full collection would walk all of PyTorch.
atexit.register(gc.freeze)
