"""Models and samples in the forms that people have them, and some that no NPU can run."""

import dataclasses

import torch
from models import Function
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def rows():
    """Values that every float type holds exactly."""
    return torch.arange(-24.0, 24).reshape(6, 8) / 8


def in_type(dtype):
    model = nn.Sequential(nn.Linear(8, 6), nn.Tanh()).bfloat16()
    return model.to(dtype), [rows().to(dtype)]


def float32():
    return in_type(torch.float32)


def float16():
    return in_type(torch.float16)


def bfloat16():
    return in_type(torch.bfloat16)


def float64():
    return in_type(torch.float64)


def pairs():
    model, _ = float32()
    return model, DataLoader(TensorDataset(rows(), torch.arange(6)), batch_size=6)


def labels_by_name():
    model, _ = float32()
    return model, [{"input": rows(), "labels": torch.arange(6)}]


class Gated(nn.Module):
    def forward(self, x, gate=None):
        return x.tanh() if gate is None else x.tanh() * gate


def optional_input():
    """The second element looks like class numbers, and is an input all the same."""
    return Gated(), [(rows(), torch.arange(8))]


class Conditional(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(6, 8)

    def forward(self, x, labels=None):
        return x.tanh() if labels is None else x + self.table(labels)


def conditional():
    return Conditional(), [{"x": rows(), "labels": torch.arange(6)}]


def casts_by_itself():
    def forward(linear, x):
        return linear(x.half()) + torch.ones(4, dtype=torch.float16)

    return Function(forward, nn.Linear(8, 4).half()), [rows()]


@dataclasses.dataclass
class Prediction:
    scores: torch.Tensor
    session: object


class Session:
    pass


def objects_in_the_output():
    return Function(lambda linear, x: Prediction(linear(x), Session()), nn.Linear(8, 4)), [rows()]


def strict_only():
    """Only Dynamo follows a tensor through NumPy."""

    def forward(linear, x):
        return linear(torch.from_numpy(x.numpy() * 2))

    return Function(forward, nn.Linear(8, 4)), [rows()]


def language_model():
    """As transformers loads one: in bfloat16, with a cache, and with a mask that it makes."""
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 16, "intermediate_size": 16, "vocab_size": 40}
    tokens = torch.arange(6)[None]
    config = LlamaConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
    return LlamaForCausalLM(config).bfloat16(), [{"input_ids": tokens, "labels": tokens}]


def from_timm():
    import timm

    return timm.create_model("test_resnet"), [torch.randn(1, 3, 32, 32)]


def from_torchvision():
    from torchvision.ops import SqueezeExcitation

    return SqueezeExcitation(8, 2), [torch.randn(1, 8, 4, 4)]


def counts_on_the_cpu():
    """The NPU adds no integers to floats. The count is far larger than calibration saw."""
    model = Function(lambda linear, x, count: linear(x) + count, nn.Linear(8, 8))
    return model, [(rows(), torch.tensor([0]))], [(rows(), torch.tensor([20]))]


def passes_its_input_on():
    return Function(lambda linear, x: (x, linear(x)), nn.Linear(8, 8)), [rows()]


def wraps_around():
    """A circular padding starts from a tensor that nothing has written."""
    return nn.Conv1d(2, 4, 3, padding=1, padding_mode="circular"), [torch.randn(1, 2, 12)]


def six_axes():
    def forward(first, second, x):
        return second(first(x).view(1, 2, 3, 2, 2, 2).transpose(2, 3).reshape(6, 8))

    return Function(forward, nn.Linear(8, 8), nn.Linear(8, 8)), [rows()]


class WithHelpers(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)

    def squash(self, x):
        return x.tanh()

    def forward(self, x):
        return self.squash(self.encoder(x))


def with_helpers():
    return WithHelpers(), [rows()[None]]


def always_drops():
    def forward(linear, x):
        return torch.dropout(linear(x), 0.4, train=True)

    return Function(forward, nn.Linear(8, 8)), [rows()]


def root_of_a_negative():
    def forward(x):
        return (x + 4).sqrt().tanh()

    return Function(forward), [rows(), rows() * 2]


def selects_by_value():
    return Function(lambda x: x.masked_select(x > 1).sum()), [rows()]


def branches_on_a_value():
    return Function(lambda x: x.tanh() if x.sum() > 0 else x.relu()), [rows()]


def spectrum():
    return Function(lambda x: torch.fft.rfft(x).abs()), [rows()]


def no_rows():
    return nn.Linear(8, 2), [rows()[:0]]
