"""Small models for the tests."""

import time
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn


class Function(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, *inputs):
        return self.function(*self.parts, *inputs)


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)
        self.norm = nn.BatchNorm2d(4)
        self.head = nn.Linear(4, 5)
        nn.init.uniform_(self.norm.weight, 0.5, 2)

    def forward(self, image):
        return self.head(torch.tanh(self.norm(self.conv(image))).mean((2, 3)))


def images(count):
    return [torch.randn(1, 3, 10, 8) for _ in range(count)]


def small():
    """Evaluation sample 5 lies far outside the calibrated range."""
    model, calibration, evaluation = Small().eval(), images(4), images(8)
    evaluation[5] *= 6
    return model, calibration, evaluation


def log():
    return Function(torch.log), [torch.linspace(0.5, 8, 2048).reshape(1, 32, 64)]


def folded_relu():
    """A hugely negative channel makes the conv's steps coarse and leaves the ReLU's fine."""
    model = nn.Sequential(nn.Conv2d(6, 6, 3), nn.ReLU())
    model[0].bias.data[2] = -50
    return model, [torch.randn(1, 6, 14, 14)]


def ties():
    table = torch.ones(20)

    def forward(x):
        values, indices = x.topk(4)
        return values + table[indices]

    return Function(forward), [torch.randint(3, (6, 20)).float()]


def layouts():
    def forward(first, norm, second, x):
        return second(norm(first(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)) + x

    parts = nn.Conv2d(4, 4, 3, padding=1), nn.LayerNorm(4), nn.Conv2d(4, 4, 1)
    return Function(forward, *parts), [torch.randn(1, 4, 4, 4)]


def cube(shift=0, gain=1.0):
    """With C = H = W, no shape tells a layout. At 16a8w, the matmul narrows one operand."""

    def forward(first, linear, second, x, y):
        mixed = linear(torch.sigmoid(first(x)) + y)
        top, bottom = mixed.chunk(2, 1)
        return torch.matmul(second(torch.cat([bottom.tanh(), top.sigmoid()], 1)), mixed)

    parts = nn.Conv2d(8, 8, 3, padding=1), nn.Linear(8, 8), nn.Conv2d(8, 8, 1)
    for part in parts:
        part.weight.data = part.weight.data.roll(shift)
    return Function(forward, *parts), [(gain * torch.randn(1, 8, 8, 8), 3 * torch.rand(1, 8, 8, 8))]


def retrained_cube():
    return cube(shift=1)


def pruned_cube():
    model, samples = cube()
    model.parts[0].weight.data[:2] *= -3
    return model, samples


def recalibrated_cube():
    return cube(gain=2)


def chained_permutes():
    model = Function(lambda x: x.transpose(1, 2).transpose(2, 3).sigmoid())
    return model, [torch.randn(1, 4, 4, 4)]


def swapped_outputs():
    """Lowering fuses each chain into one permute, and emits the second output's first."""

    def forward(conv, x):
        first = conv(x.permute(0, 3, 1, 2)).permute(0, 1, 3, 2).permute(0, 2, 1, 3)
        return first, x.transpose(1, 2).transpose(2, 3)

    return Function(forward, nn.Conv2d(4, 4, 1)), [torch.randn(1, 4, 4, 4)]


def padded_pool():
    """Lowering pads with minus infinity, which fp16 saturates."""
    return nn.Sequential(nn.Conv2d(4, 8, 3), nn.MaxPool2d(3, 2, 1)), [torch.randn(1, 4, 12, 12)]


def reshaped_kernels():
    model = nn.Sequential(nn.Conv1d(4, 8, 3), nn.ConvTranspose1d(8, 4, 3, dilation=2))
    return model, [torch.randn(1, 4, 32)]


def integers():
    model = Function(lambda linear, x: (linear(x).argmax(-1), x > 0), nn.Linear(8, 10))
    return model, [torch.randn(4, 8)]


class Keywords(nn.Module):
    def __init__(self):
        super().__init__()
        self.drop = nn.Dropout(0.5)

    def forward(self, *, left, right):
        return {"difference": self.drop(left) - right, "nothing": None}


def keywords():
    a, b = torch.randn(2, 8), torch.randn(2, 8)
    return Keywords(), [{"left": a, "right": b}, {"right": b, "left": a}]


def lookup():
    return nn.Sequential(nn.Embedding(10, 4), nn.Tanh()), [torch.arange(6).reshape(1, 6).int()]


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x):
        return self.total.add_(x) * 2


def stateful():
    return Counter(), [torch.rand(4)]


def changes_input():
    return Function(lambda x: x.mul_(2).relu()), [torch.rand(4)]


def branches():
    return Function(lambda x: torch.cond(x.sum() > 0, lambda y: y + 1, lambda y: y * 2, (x,))), [
        torch.rand(4)
    ]


def no_grad_inside():
    def forward(linear, x):
        with torch.no_grad():
            x = linear(x)
        return linear(x)

    return Function(forward, nn.Linear(4, 4)), [torch.randn(8, 4)]


def read_settings():
    raise KeyError("no such checkpoint")


def broken():
    print("noise on stdout")
    return read_settings()


def wrong_width():
    return Function(lambda linear, x: linear(x), nn.Linear(3, 2)), [torch.randn(1, 5)]


def no_samples():
    return nn.ReLU()


def ragged():
    return nn.ReLU(), [torch.randn(1, 4), torch.randn(1, 5)]


def crash():
    import os

    os.abort()


def hang():
    import os

    Path(__file__).with_name("worker.pid").write_text(f"{os.getpid()}\n")
    time.sleep(600)


def tells_of_patches():
    """The error says whose function writes a graph's code."""
    raise RuntimeError(f"recompile is from {torch.fx.GraphModule.recompile.__module__}")


class Layered(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(OrderedDict(conv=nn.Conv2d(3, 3, 3), gate=gate))
            for gate in (nn.Hardswish(), nn.GELU())
        )
        self.head = nn.Linear(4, 5)

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def layered():
    return Layered(), [image * (index + 1) for index, image in enumerate(images(3))]
