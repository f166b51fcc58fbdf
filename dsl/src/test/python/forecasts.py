"""Small models that between them meet each rule of ExecuTorch's quantizer."""

import torch
from faults import Head, causal
from models import Function
from torch import nn


def varied(*shape):
    """Samples of different loudness, so that the observers disagree."""
    return [torch.randn(shape) * gain for gain in (0.8, 1, 0.6, 1.3)]


def convolutional():
    """A concat, a folded ReLU, fixed ranges, and a channel whose bias overflows at 16 bits."""

    def forward(first, norm, relu, gate, up, x):
        x = relu(norm(first(x)))
        joined = torch.cat([x * gate(x).sigmoid(), (x / 20).tanh()], 1)
        return up(nn.functional.max_pool2d(joined, 2, 2))

    first, gate = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 8, 1)
    gate.weight.data[3] *= 1e-5
    gate.bias.data[3] = 2
    parts = first, nn.BatchNorm2d(8), nn.ReLU(), gate, nn.ConvTranspose2d(16, 4, 2, 2)
    return Function(forward, *parts).eval(), varied(1, 3, 10, 10)


def attention():
    """An embedding, a norm, products of two activations, and a mask of minus infinity."""
    mask = causal()

    def forward(table, norm, head, out, tokens):
        x = table(tokens)
        return out(x + head(norm(x), mask))

    parts = nn.Embedding(50, 16), nn.LayerNorm(16), Head(), nn.Linear(16, 8)
    nn.init.uniform_(parts[1].weight, 0.5, 1.5)
    return Function(forward, *parts), [torch.randint(50, (1, 24)) for _ in range(4)]


def gated():
    """Splits, slices and reshapes, a tanh that stays small, and a bias that wraps at 16 bits."""

    def forward(first, second, x):
        left, right = first(x).chunk(2, -1)
        mixed = (left / 30).tanh() * nn.functional.hardsigmoid(right) * 30
        return second(mixed.reshape(4, 8, 16).transpose(0, 1)[:, 1:])

    first, second = nn.Linear(16, 32), nn.Linear(16, 16)
    first.bias.data[20] = 4
    return Function(forward, first, second), varied(32, 16)


def sequence():
    def forward(first, norm, act, depthwise, last, x):
        x = act(norm(first(x)))
        return last(nn.functional.silu(depthwise(x)) + x)

    parts = nn.Conv1d(4, 8, 3), nn.GroupNorm(2, 8), nn.PReLU(8), nn.Conv1d(8, 8, 3, 1, 1, groups=8)
    nn.init.uniform_(parts[1].weight, 0.2, 2)
    return Function(forward, *parts, nn.ConvTranspose1d(8, 4, 3)), varied(1, 4, 40)


def without_weights():
    """Nothing hides the error of a range here."""

    def forward(gelu, softmax, x, y):
        stacked = torch.stack([gelu(x), y.abs().sqrt()]).permute(1, 0, 2)
        return softmax(stacked * 2) + torch.cat([x, y], 1).view(16, 2, 16)

    samples = list(zip(varied(16, 16), varied(16, 16), strict=True))
    return Function(forward, nn.GELU(), nn.Softmax(-1)), samples


def encoder():
    return nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval(), varied(1, 12, 32)


def normed():
    """A batch norm that no convolution takes in, and evaluation samples beyond the calibration."""

    def forward(batch, conv, rms, linear, x):
        x = conv(batch(x)).flatten(2).transpose(1, 2)
        return linear(rms(x)).topk(6).values, x.mean(1)

    parts = nn.BatchNorm2d(4), nn.Conv2d(4, 16, 3, padding="same"), nn.RMSNorm(16), nn.Linear(16, 9)
    nn.init.uniform_(parts[0].weight, 0.2, 2)
    return Function(forward, *parts).eval(), varied(1, 4, 6, 6), varied(1, 4, 6, 6) * 3


def quiet_tanh():
    """At 8 bits its range is observed, and so far smaller than the fixed one of 16 bits."""
    return Function(lambda x: (x / 50).tanh()), [torch.randn(32, 16)]


def loud_sample():
    """Of more calibration samples than a search takes, one that it leaves out is the loudest."""
    samples = [torch.randn(4, 16) for _ in range(130)]
    samples[1] *= 8
    return nn.Linear(16, 16), samples, samples[:2]


def leaves_all(graph):
    """An annotation that changes nothing."""


def same_quantizer(quantizer):
    return quantizer
