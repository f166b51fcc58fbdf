"""Models that ExecuTorch does not lower as they are."""

import torch
from models import Function
from torch import nn


def causal_attention():
    """The attention makes its own mask, from no input."""

    def forward(linear, x):
        y = linear(x)
        return nn.functional.scaled_dot_product_attention(y, y, x, is_causal=True)

    return Function(forward, nn.Linear(8, 8)), [torch.randn(1, 2, 6, 8)]


def recurrent():
    def forward(lstm, x, hidden, cell):
        return lstm(x, (hidden, cell))[0]

    sample = torch.randn(3, 1, 4), torch.randn(1, 1, 6), torch.randn(1, 1, 6)
    return Function(forward, nn.LSTM(4, 6)), [sample]


def repeats_the_edge():
    model = nn.Sequential(nn.ReplicationPad2d((2, 1, 1, 0)), nn.Conv2d(2, 4, 3))
    return model, [torch.randn(1, 2, 5, 7)]


def normalises():
    """Hexagon V68 has no layer norm of 16 bits."""
    return nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.Linear(8, 4)), [torch.randn(1, 6, 8)]
