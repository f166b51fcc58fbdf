"""Quantizes a model, lets go of it, and prints whether something still holds it."""

import gc
import sys
import weakref
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "main" / "python"))

import torch
from layerscope_worker.upstream import qnn_quantizer

inputs = (torch.ones(1, 4),)
module = torch.export.export(torch.nn.Linear(4, 4), inputs).module()
quantizer = qnn_quantizer.quantizer(qnn_quantizer.arguments({"precision": "8a8w"}), [], [])
module = qnn_quantizer.prepare(module, quantizer, training=False)
module(*inputs)
watched = weakref.ref(module)
module = qnn_quantizer.convert(module)
print("held before:", watched() is not None)
del module, quantizer
gc.collect()
print("held after:", watched() is not None)
