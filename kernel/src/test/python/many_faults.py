"""A model with eight outputs side by side, most of which have a fault of their own."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores, self.biased, self.uneven = (nn.Linear(16, 16) for _ in range(3))
        self.faint, self.twice = (nn.Conv2d(4, 4, 1) for _ in range(2))
        self.pool = nn.AvgPool2d(4)
        self.register_buffer("mask", torch.full((16, 16), -1e4).triu(1))
        self.biased.bias.data[0] = 8
        self.uneven.weight.data[0] *= 1000
        self.faint.weight.data *= 1e-8

    def forward(self, x):
        return (
            (self.scores(x) + self.mask).softmax(-1),
            self.biased(x),
            self.uneven(x).tanh(),
            self.faint(x),
            self.twice(x),
            self.twice(x / 50),
            torch.cat([x.sigmoid(), x * 1000], 1),
            self.pool(x),
        )


def build():
    torch.manual_seed(0)
    return Net(), [torch.randn(1, 4, 16, 16)] * 2
