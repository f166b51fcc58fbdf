"""Small models on which the options that tune weights, biases and ranges have much to gain."""

import torch
from models import Function
from torch import nn


def alike(*shape, axis=1, count=12):
    """Samples whose channels and neighbouring positions are nearly equal, as in a photograph."""
    common = [1 if place >= axis else size for place, size in enumerate(shape)]
    return [torch.randn(common) + 0.1 * torch.randn(shape) for _ in range(count)]


def split(model, samples):
    return model, samples[:-2], samples[-2:]


def every_layer():
    """Each kind of layer with weights reads the input, and gives an output."""

    def forward(line, plane, volume, spread, linear, x):
        return (
            line(x.flatten(2)),
            plane(x),
            volume(x[..., None]),
            spread(x),
            linear(x.movedim(1, -1)),
        )

    model = Function(
        forward,
        nn.Conv1d(16, 8, 3, stride=2, dilation=2),
        nn.Conv2d(16, 8, (3, 1), padding=(1, 0), groups=2),
        nn.Conv3d(16, 8, (2, 2, 1)),
        nn.ConvTranspose2d(16, 8, 3, stride=2),
        nn.Linear(16, 8),
    )
    return split(model, alike(4, 16, 6, 6))


def linear():
    return split(nn.Linear(64, 16, bias=False), alike(32, 64))


def independent_inputs():
    """No input can make up for another's error. One output channel is all zeros."""
    layer = nn.Conv2d(64, 32, (3, 2), groups=2)
    nn.init.normal_(layer.weight, std=0.1)
    layer.weight.data[3] = 0
    return split(layer, [torch.randn(4, 64, 24, 24) for _ in range(6)])


def few_positions():
    """Calibration shows 36 positions of 1,152 inputs. Neighbours are alike, and channels not."""
    return split(nn.Conv2d(128, 64, 3), alike(1, 128, 5, 5, axis=2, count=6))


def offset_input():
    """The mean of the input carries the weights' errors into every result alike."""
    layer = nn.Linear(32, 8)
    layer.bias.data = -10 * layer.weight.data.sum(1)
    return split(layer, [torch.randn(32, 32) + 10 for _ in range(6)])


def unequal_convolutions():
    """The first layer's channels differ a hundredfold, and the second undoes that."""
    first, second, gains = nn.Conv2d(4, 8, 3), nn.Conv2d(8, 4, 1), torch.logspace(-1, 1, 8)
    first.weight.data *= gains[:, None, None, None]
    first.bias.data *= gains
    second.weight.data /= gains[:, None, None]
    model = nn.Sequential(first, nn.ReLU(), nn.MaxPool2d(2), second)
    return split(model, [torch.randn(2, 4, 12, 12) for _ in range(12)])


def unequal_norm():
    """A norm makes one channel loud, and two linears read it."""
    norm, one, other = nn.LayerNorm(16), nn.Linear(16, 8), nn.Linear(16, 8)
    norm.weight.data[3] = 60
    one.weight.data[:, 3] /= 60
    other.weight.data[:, 3] /= 60

    def forward(norm, one, other, x):
        x = norm(x)
        return one(x) + other(x)

    return split(Function(forward, norm, one, other), [torch.randn(64, 16) for _ in range(12)])


def loud_first_sample():
    """One value in the first sample is far out, and the layer after it saturates there."""
    samples = [torch.randn(2048, 16) for _ in range(12)]
    samples[0][0, 0] = 25
    return split(Function(lambda linear, x: linear(x.tanh()), nn.Linear(16, 16)), samples)


def quiet_first_sample():
    samples = [torch.randn(64, 16) * gain for gain in (0.2, 1, 0.8, 1.1, 0.9, 1, 1.3, 1.4)]
    return split(nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 4)), samples)


class Tokens(nn.Module):
    """As GPT-2 has them: an embedding, a product with a constant matrix, and an empty cache."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(4096, 64)
        self.weight = nn.Parameter(torch.randn(64, 512) / 8)
        self.bias = nn.Parameter(torch.randn(512))

    def forward(self, ids):
        return torch.cat([torch.tensor([]), torch.addmm(self.bias, self.table(ids), self.weight)])


def tokens():
    return split(Tokens(), [torch.randint(4096, (16,)) for _ in range(10)])


class Attention(nn.Module):
    """Its scores are so large that 8 bits are too few for them."""

    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(16, 16) for _ in range(3))

    def forward(self, x):
        scores = self.query(x) @ self.key(x).transpose(1, 2) + 400 * x[..., :1]
        return scores.softmax(-1) @ self.value(x)


def sharp_attention():
    layers = [nn.Linear(16, 128), nn.Linear(128, 16), Attention(), nn.Linear(16, 128)]
    return split(nn.Sequential(*layers), [torch.randn(1, 12, 16) for _ in range(14)])
