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
    def forward(lstm, linear, x, hidden, cell):
        outputs, state = lstm(x.tanh(), (hidden, cell))
        return linear(outputs), *state

    sample = torch.randn(3, 1, 4), torch.randn(1, 1, 6), torch.randn(1, 1, 6)
    return Function(forward, nn.LSTM(4, 6), nn.Linear(6, 2)), [sample]


def repeats_the_edge():
    model = nn.Sequential(nn.ReplicationPad2d((2, 1, 1, 0)), nn.Conv2d(2, 4, 3))
    return model, [torch.randn(1, 2, 5, 7)]


def normalises():
    """Hexagon V68 has no layer norm of 16 bits."""
    return nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.Linear(8, 4)), [torch.randn(1, 6, 8)]


def loops_over_a_constant():
    """One of ExecuTorch's passes takes the constant for an operator."""
    offsets = torch.randn(2, 8)

    def forward(x):
        for offset in offsets:
            x = (x + offset).tanh()
        return x

    return Function(forward), [torch.randn(4, 8)]


def logarithm_of_zero():
    """As in T5's relative positions. The observer of the logarithm ends up with NaN."""

    def forward(x):
        distance = torch.arange(8.0)
        return x + torch.where(distance < 2, distance, distance.log())

    return Function(forward), [torch.randn(4, 8), torch.randn(4, 8)]


def largest_token():
    """As in CLIP's pooling. The quantizer takes the input of `argmax` for floats."""

    def forward(linear, x, tokens):
        return linear(x).index_select(0, tokens.int().argmax(-1))

    return Function(forward, nn.Linear(8, 8)), [(torch.randn(4, 8), torch.tensor([[1, 7, 2, 0]]))]
