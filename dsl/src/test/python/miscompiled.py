"""Models that the benchmark's patched op builders compile wrongly."""

import os
import runpy
from collections import OrderedDict
from pathlib import Path

import torch
from models import Function
from torch import nn

PLANTING = Path(__file__).parents[4] / "bench/src/main/python/faults/planting.py"


def marked(name, layer, sample, planted=True):
    if planted:
        runpy.run_path(str(PLANTING))["install"]()
    return nn.Sequential(OrderedDict({name: layer, "after": nn.Tanh()})), [sample]


def wrong_scale():
    return marked("wrong_scale_30", nn.Conv2d(4, 4, 3), torch.randn(1, 4, 8, 8))


def wrong_axes():
    return marked("wrong_axes", Function(lambda x: x.permute(1, 0, 2)), torch.randn(6, 5, 6))


def wrong_with_the_other_sdk():
    """Only one release of the SDK runs here, so this stands for a release with a fault."""
    planted = os.environ["QNN_SDK_ROOT"].endswith("other sdk")
    return marked("wrong_scale_30", nn.Conv2d(4, 4, 3), torch.randn(1, 4, 8, 8), planted)
