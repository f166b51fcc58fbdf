"""Models with operators that LPAI lacks."""

import torch
from models import Function
from torch import nn
from torch.nn import functional as F


def with_samples(model, *shape):
    return model.eval(), [(torch.randn(*shape),) for _ in range(4)]


class Lacking(nn.Module):
    def __init__(self):
        super().__init__()
        self.pad = nn.ReflectionPad2d(1)
        self.first = nn.Conv2d(2, 4, 3)
        self.norm = nn.GroupNorm(2, 4)
        self.second = nn.Conv2d(4, 4, 1)
        self.head = nn.Conv2d(4, 3, 1)

    def forward(self, x):
        x = self.norm(self.first(self.pad(x)))
        x = torch.sin(self.second(x))
        return self.head(x)


def lacking():
    return with_samples(Lacking(), 1, 2, 8, 6)


class Neighbours(nn.Module):
    """On the CPU: readers of a getitem, of a float, of a boolean, of an integer and of a weight."""

    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(8, 8), nn.Linear(4, 3)

    def forward(self, x):
        x = self.first(x)
        values, places = torch.topk(torch.cos(torch.sin(x)), 4)
        values = torch.sin(values) + places / 8
        return self.last(values.masked_fill(values > 1.2, 0.5))


def neighbours():
    return with_samples(Neighbours(), 2, 8)


class Rewritable(nn.Module):
    """The operators of image models that have an exact form for LPAI."""

    def __init__(self):
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(4, 4, 1) for _ in range(6))
        self.group, self.instance = nn.GroupNorm(2, 4), nn.InstanceNorm2d(4, affine=True)
        for norm in self.group, self.instance:
            nn.init.uniform_(norm.weight, 0.5, 1.5)
            nn.init.uniform_(norm.bias, -0.5, 0.5)

    def forward(self, x):
        a, b, c, d, e, f = self.convs
        x = F.elu(a(F.pad(x, (1, 2, 2, 1), "reflect")), 0.7)
        x = self.instance(c(self.group(b(x))))
        x = d(torch.rsqrt(x.abs() + 1) + torch.neg(x))
        x = e(F.channel_shuffle(x, 2))
        mean = x.mean((2, 3), keepdim=True)
        x = f(x * mean.expand_as(x) + mean.expand(-1, -1, 9, 9) + mean.repeat(1, 1, 9, 9))
        first, _, third, _ = x.unbind(1)
        return torch.linalg.vector_norm(torch.stack([first, third], 1), dim=1)


def rewritable():
    return with_samples(Rewritable(), 1, 4, 6, 6)


class Audio(nn.Module):
    """The operators of 1-D models that have an exact form, in place too, and recurrent cells."""

    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(
            nn.Conv1d(2, 4, 3, padding=1, padding_mode="replicate"),
            nn.ELU(inplace=True),
            nn.MaxPool1d(2),
            nn.Upsample(scale_factor=2),
            nn.Conv1d(4, 4, 1),
            nn.Mish(),
            nn.Upsample(6, mode="linear"),
            nn.Softplus(),
        )
        self.lstm, self.gru = nn.LSTMCell(4, 6), nn.GRUCell(6, 6)

    def forward(self, x):
        x = self.front(x)
        x = F.normalize(x.mean(-1) + x.std(-1), p=torch.inf)
        return self.gru(*self.lstm(x))


def audio():
    return with_samples(Audio(), 1, 2, 8)


class Shared(nn.Module):
    """One convolution on both sides of the CPU, and a tensor that is read only for its shape."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(4, 4, 1, bias=False)

    def forward(self, x):
        y = torch.where(x > 0, self.conv(x), torch.zeros_like(x))
        return self.conv(y) + torch.ones_like(x)


def shared():
    return with_samples(Shared(), 1, 4, 4, 4)


def masked():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model = Function(lambda part, x, mask: part(x, src_key_padding_mask=mask), layer)
    masks = [torch.arange(6)[None] >= length for length in (4, 5, 6, 4)]
    return model.eval(), [(torch.randn(1, 6, 16), mask) for mask in masks]


def chain():
    """Its bytes can be counted by hand."""
    return with_samples(nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4)), 1, 16)


class Residual(nn.Module):
    """Results of LPAI that the CPU reads twice, that skip an operator there, or are returned."""

    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 3)

    def forward(self, x):
        first = self.a(x)
        second = first + torch.sin(first) * torch.cos(first)
        third = second + torch.sin(self.b(second))
        return self.c(third), first


def residual():
    return with_samples(Residual(), 2, 8)


class Taken(nn.Module):
    """Operators that pass Qualcomm's tests for LPAI, with operands that are not quantized."""

    def __init__(self):
        super().__init__()
        self.table, self.norm = nn.Embedding(10, 8), nn.BatchNorm1d(4)
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, tokens):
        x = self.norm(self.table(tokens))
        x = F.gelu(x**2) + F.silu(x) - F.leaky_relu(x)
        return F.layer_norm(self.attention(x, x, x)[0], (8,)).softmax(-1)


def taken():
    return Taken().eval(), [(torch.randint(10, (1, 4)),) for _ in range(4)]


def volume():
    model = nn.Sequential(nn.Conv3d(2, 2, 2), nn.Flatten(), nn.Linear(16, 3))
    return with_samples(model, 1, 2, 3, 3, 3)


def noisy():
    """Neither the random numbers nor their sines read an input."""
    model = Function(lambda linear, x: linear(x) + torch.rand(2, 8).sin(), nn.Linear(8, 8))
    return with_samples(model, 2, 8)
