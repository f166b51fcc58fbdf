"""Four architectures with random weights, into which one more block can be put at any depth."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

SIDE, LENGTH = 16, 32
Sample = tuple[Tensor, ...]


@dataclass
class Architecture:
    """The shape of the tensor that goes from block to block, and how channels are mixed in it."""

    name: str
    width: int

    @property
    def shape(self) -> tuple[int, ...]:
        return {
            "cnn": (1, self.width, SIDE, SIDE),
            "tcn": (1, self.width, LENGTH),
            "mlp": (LENGTH, self.width),
            "transformer": (1, LENGTH, self.width),
        }[self.name]

    @property
    def axis(self) -> int:
        """That of the channels."""
        return 1 if self.name in ("cnn", "tcn") else -1

    def mix(self, inputs: int = 0, outputs: int = 0, kernel: int = 1) -> nn.Module:
        """A convolution or a linear that keeps the size of its values."""
        inputs, outputs = inputs or self.width, outputs or self.width
        convolution = {"cnn": nn.Conv2d, "tcn": nn.Conv1d}.get(self.name)
        layer = (
            convolution(inputs, outputs, kernel, padding=kernel // 2)
            if convolution
            else nn.Linear(inputs, outputs)
        )
        nn.init.normal_(layer.weight, std=layer.weight[0].numel() ** -0.5)
        return layer

    def per_channel(self, values: Tensor) -> Tensor:
        return values.reshape(-1, *[1] * (len(self.shape) - 2 if self.axis == 1 else 0))

    def tokens(self, x: Tensor) -> Tensor:
        """As [1, positions, channels]."""
        return x.flatten(2).transpose(1, 2) if self.axis == 1 else x.reshape(1, -1, self.width)

    def from_tokens(self, x: Tensor) -> Tensor:
        return (x.transpose(1, 2) if self.axis == 1 else x).reshape(self.shape)

    @property
    def positions(self) -> int:
        return math.prod(self.shape) // self.width

    def block(self) -> nn.Module:
        if self.name == "transformer":
            return nn.Sequential(
                Residual(nn.LayerNorm(self.width), Attention(self.width, nn.Identity())),
                Residual(nn.LayerNorm(self.width), self.mix(), nn.GELU(), self.mix()),
            )
        norm = nn.BatchNorm2d(self.width) if self.name == "cnn" else nn.Identity()
        return Residual(self.mix(kernel=3), norm, nn.ReLU(), self.mix())


class Op(nn.Module):
    """A function of its inputs and of some constants, as a module with a path of its own."""

    def __init__(self, function: Callable[..., Tensor], *constants: Tensor) -> None:
        super().__init__()
        self.function = function
        for index, constant in enumerate(constants):
            self.register_buffer(f"constant{index}", constant)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs, *self.buffers())


class Wired(nn.Module):
    """Named parts, and a function that connects them."""

    def __init__(self, wiring: Callable[..., Tensor], **parts: nn.Module) -> None:
        super().__init__()
        self.wiring = wiring
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.wiring(self, *inputs)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + 0.5 * super().forward(x)  # type: ignore[no-any-return]


class Attention(nn.Module):
    def __init__(self, width: int, mask: nn.Module) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        for linear in (self.query, self.key, self.value):
            nn.init.normal_(linear.weight, std=width**-0.5)
        self.mask, self.scale = mask, width**-0.5

    def forward(self, x: Tensor) -> Tensor:
        logits = self.query(x) @ self.key(x).transpose(1, 2) * self.scale
        return self.mask(logits).softmax(-1) @ self.value(x)  # type: ignore[no-any-return]


class Network(nn.Module):
    """A stem, some blocks and a head. Inputs after the first go to the block that is put in."""

    def __init__(self, shape: Architecture, depth: int, position: int, extra: nn.Module) -> None:
        super().__init__()
        self.stem, self.head = shape.mix(), shape.mix()
        self.before = nn.Sequential(*(shape.block() for _ in range(position)))
        self.after = nn.Sequential(*(shape.block() for _ in range(depth - position)))
        self.extra = extra

    def forward(self, x: Tensor, *others: Tensor) -> Tensor:
        return self.head(self.after(self.extra(self.before(self.stem(x)), *others)))  # type: ignore[no-any-return]


def between(chance: random.Random, low: float, high: float) -> float:
    """A size, drawn evenly on a logarithmic scale."""
    return math.exp(chance.uniform(math.log(low), math.log(high)))


def noise(shape: Architecture, count: int) -> list[Sample]:
    return [(torch.randn(shape.shape).clamp(-2, 2),) for _ in range(count)]
