"""Runs a .pte on the first sample of an .npz with ExecuTorch alone, and saves its first output."""

import sys

import executorch.kernels.quantized  # noqa: F401 - registers the CPU's quantize and dequantize
import numpy as np
import torch
from executorch.runtime import Runtime

program, samples, output = sys.argv[1:]
inputs = [torch.from_numpy(array[0]) for array in np.load(samples).values()]
np.save(output, Runtime.get().load_program(program).load_method("forward").execute(inputs)[0])
