"""The models of the speed benchmark, for Layerscope and for ExecuTorch alike."""

import itertools
from collections.abc import Iterator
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


def crops() -> Iterator[tuple[Tensor, ...]]:
    """Crops of scikit-image's photographs, without end."""
    from skimage import data

    photographs = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    chance = np.random.default_rng(0)
    for photograph in itertools.cycle(photographs):
        top, left = (chance.integers(length - 223) for length in photograph.shape[:2])
        pixels = torch.tensor(photograph[top : top + 224, left : left + 224]).movedim(-1, 0)
        yield (((pixels / 255 - 0.45) / 0.225)[None].contiguous(),)


def resnet50() -> tuple[nn.Module, Samples, Samples]:
    """Eight crops to calibrate on, and 24 to run."""
    from transformers import AutoModelForImageClassification

    some = list(itertools.islice(crops(), 32))
    net = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return FirstResult(net).eval(), some[:8], some[8:]


def pooling() -> tuple[nn.Module, Samples]:
    """It takes what ResNet-50 takes, and does next to nothing."""
    return nn.MaxPool2d(1, 32), [next(crops())]


def small_pictures() -> Iterator[tuple[Tensor, int]]:
    """Noise of 49 kB a sample, with labels, without end."""
    return ((torch.randn(1, 3, 64, 64), number % 10) for number in itertools.count())


def small_classifier() -> tuple[nn.Module, list[tuple[Tensor, int]]]:
    layers = [nn.Conv2d(3, 8, 4, stride=4), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 16 * 16, 10)]
    return nn.Sequential(*layers), list(itertools.islice(small_pictures(), 8))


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


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Any:
        normed = self.first(x)
        query, key, value = (
            part(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        weights = torch.softmax(query @ key.transpose(2, 3) * query.shape[-1] ** -0.5, dim=-1)
        x = x + self.out((weights @ value).transpose(1, 2).flatten(2))
        return x + self.mlp(self.second(x))


def transformer(blocks: int = 60) -> tuple[nn.Module, Samples, Samples]:
    """Narrow, with random weights, so that the time is that of its nodes."""
    tokens: Samples = [(torch.randn(1, 16, 64),) for _ in range(2)]
    return nn.Sequential(*(Block(64, 4) for _ in range(blocks))).eval(), tokens[:1], tokens[1:]


def short_transformer() -> tuple[nn.Module, Samples, Samples]:
    return transformer(6)
