"""The models of the speed benchmark, for Layerscope and for ExecuTorch alike."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Samples = list[tuple[Tensor, ...]]


class FirstResult(nn.Module):
    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, x: Tensor) -> Any:
        return self.net(x)[0]


def resnet50() -> tuple[nn.Module, Samples, Samples]:
    """Eight crops of scikit-image's photographs to calibrate on, and 24 to run."""
    from skimage import data
    from transformers import AutoModelForImageClassification

    photographs = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    chance = np.random.default_rng(0)
    crops: Samples = []
    for photograph in photographs * 8:
        top, left = (chance.integers(length - 223) for length in photograph.shape[:2])
        pixels = torch.tensor(photograph[top : top + 224, left : left + 224]).movedim(-1, 0)
        crops.append((((pixels / 255 - 0.45) / 0.225)[None].contiguous(),))
    net = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return FirstResult(net).eval(), crops[:8], crops[8:]


def whisper() -> tuple[nn.Module, Samples, Samples]:
    """The encoder of openai/whisper-tiny, on noise, which does for time and memory."""
    from transformers import WhisperModel

    net = WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager")
    noise: Samples = [(torch.randn(1, 80, 3000) / 2,) for _ in range(2)]
    return FirstResult(net.encoder).eval(), noise[:1], noise[1:]


def convolutions() -> tuple[nn.Module, Samples]:
    """The activations of one sample take 8 MB."""
    layers = [nn.Conv2d(3, 128, 3, padding=1), nn.ReLU(), nn.Conv2d(128, 128, 1), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(128, 4, 1)), [(torch.randn(1, 3, 64, 64),)]
