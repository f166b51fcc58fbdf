"""Code that changes the process it runs in."""

import os
import time
from pathlib import Path

import torch
from torch import nn


def plain():
    model = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 5))
    return model, [torch.randn(1, 8) * (1 + i) for i in range(3)]


def patches_gelu():
    nn.GELU.forward = lambda self, x: x * torch.sigmoid(1.702 * x)
    return plain()


def patch_observer():
    from torchao.quantization.pt2e import observer

    observer.MovingAverageMinMaxObserver.forward = observer.MinMaxObserver.forward


def patches_observer():
    patch_observer()
    return plain()


def patches_observer_unnoticed():
    """Not by an import statement, which is what the worker watches."""
    import importlib

    observer = importlib.import_module("torchao.quantization.pt2e.observer")
    observer.MovingAverageMinMaxObserver.forward = observer.MinMaxObserver.forward
    return plain()


def imports_executorch():
    from executorch.backends.qualcomm.quantizer import quantizer

    assert quantizer.QnnQuantizer
    return plain()


def defines_operator():
    torch.library.define("mine::twice", "(Tensor x) -> Tensor")
    return plain()


def uses_operator(gain):
    @torch.library.custom_op("mine::scaled", mutates_args=())
    def scaled(x: torch.Tensor) -> torch.Tensor:
        return x * gain

    scaled.register_fake(torch.empty_like)

    class Scaling(nn.Linear):
        def forward(self, x):
            return scaled(super().forward(x))

    # Its outputs for the first sample are zeros, whatever the gain.
    return Scaling(4, 4, bias=False), [torch.zeros(2, 4), torch.randn(2, 4)]


def operator_doubles():
    return uses_operator(2)


def operator_triples():
    return uses_operator(3)


def patching_annotation(_):
    patch_observer()


def patching_metric(reference, actual):
    patch_observer()
    return 1


def breaks_the_worker():
    """Stands for a slip in the worker's own code."""
    from layerscope_worker.stages import quantizing
    from torchao.quantization.pt2e import observer

    observer.has_been_patched = True
    quantizing.statistics = lambda _: None
    return plain()


def waits_to_be_let_go():
    """Leaves its pid beside this file, and goes on once a file named go is there."""
    folder = Path(__file__).parent
    (folder / f"{os.getpid()}.pid").touch()
    while not (folder / "go").exists():
        time.sleep(0.02)
    return plain()
