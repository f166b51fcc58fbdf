"""Runs a script that Layerscope wrote, then its program on one sample, and saves the output."""

import runpy
import sys
from pathlib import Path

script, output = map(Path, sys.argv[1:])
sys.argv = [str(script)]
runpy.run_path(str(script), run_name="__main__")

# Only now, so that the script had to import all that it needs.
import executorch.kernels.quantized  # noqa: E402, F401 - registers quantize and dequantize
import numpy as np  # noqa: E402
import torch  # noqa: E402
from executorch.runtime import Runtime  # noqa: E402

samples = np.load(script.with_suffix(".calibration.npz"))
inputs = [torch.from_numpy(array[0]) for array in samples.values()]
method = Runtime.get().load_program(script.with_suffix(".pte")).load_method("forward")
np.save(output, method.execute(inputs)[0])
