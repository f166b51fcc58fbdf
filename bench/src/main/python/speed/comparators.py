"""Writes two tensors of 1 GB, and puts them through ExecuTorch's three comparators."""

import numpy as np
import torch
from executorch_flow import METRICS, mark

reference = torch.randn(250_000_000)
actual = torch.randn_like(reference).mul_(0.01).add_(reference)
np.save("reference.npy", reference.numpy())
np.save("actual.npy", actual.numpy())
for round_ in range(3):
    mark(f"start {round_}")
    # Their constructor wants a graph, which the comparison of two tensors does not use.
    scores = [metric.element_compare(None, reference, actual) for metric in METRICS]
    mark(f"end {round_}")
print("sqnr", scores[0])
