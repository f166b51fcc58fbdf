"""Models that keep a state from step to step."""

import torch
from executorch.exir.program import _program
from torch import nn

WIDTH, LENGTH = 16, 8


class Decoder(nn.Module):
    """One head of attention over a KV cache."""

    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(3))
        self.register_buffer("keys", torch.zeros(1, LENGTH, WIDTH))
        self.register_buffer("values", torch.zeros(1, LENGTH, WIDTH))

    def decode(self, x, positions):
        self.keys.index_copy_(1, positions, self.key(x))
        self.values.index_copy_(1, positions, self.value(x))
        return (self.query(x) @ self.keys.transpose(1, 2)).softmax(-1) @ self.values

    def prefill(self, x, positions):
        return self.decode(x, positions)[:, -1:]


def conversation():
    tokens = torch.randn(1, 6, WIDTH).clamp(-1.5, 1.5)
    tokens[:, 3:] = tokens[:, :3] * 0.9
    steps = [("prefill", tokens[:, :3], torch.arange(3))]
    return steps + [("decode", tokens[:, i : i + 1], torch.tensor([i])) for i in (3, 4, 5)]


def decoder():
    return Decoder(), [conversation(), conversation()]


def forgetful_decoder():
    """A planted fault of the runtime's: `decode` never writes its new values back."""
    write_back = _program.insert_write_back_for_buffers_pass

    def forgetting(program):
        module, signature = write_back(program)
        inputs = {node.name: node for node in module.graph.find_nodes(op="placeholder")}
        if "token" in inputs:
            for node in list(inputs["b_values"].users):
                if "copy_" in str(node.target) and node.args[0] is inputs["b_values"]:
                    node.update_arg(1, node.args[0])
            module.recompile()
        return module, signature

    _program.insert_write_back_for_buffers_pass = forgetting
    return Forgetful(), [conversation()]


class Forgetful(Decoder):
    """The name of its input tells the planted pass where to strike."""

    def decode(self, token, positions):
        return super().decode(token, positions)


class Stream(nn.Module):
    """A causal convolution over chunks of audio, which remembers the end of the last chunk."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(4, 4, 3)
        self.register_buffer("history", torch.full((1, 4, 2), 0.5))

    def forward(self, chunk):
        frames = torch.cat([self.history, chunk], 2)
        self.history.copy_(frames[:, :, -2:])
        return self.conv(frames)


def stream():
    def recording():
        return [("forward", torch.rand(1, 4, 8)) for _ in range(3)]

    return Stream(), [recording(), recording()]


def uneven_steps():
    return Stream(), [[("forward", torch.rand(1, 4, frames)) for frames in range(4, 8)]]


def unknown_method():
    return Decoder(), [[("decoed", torch.rand(1, 1, WIDTH), torch.tensor([0]))]]


def other_steps():
    return Decoder(), [conversation(), conversation()[:2]]


class Reader(Stream):
    def peek(self, x):
        return self.history * x


def only_reads():
    return Reader(), [[("forward", torch.rand(1, 4, 8)), ("peek", torch.rand(1, 4, 2))]]


class Pair(nn.Module):
    """Two methods with no state, and with other numbers of partitions."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8)

    def encode(self, x):
        return self.second(self.first(x).tanh())

    def score(self, x):
        return self.second(x)


def pair():
    return Pair(), [[("encode", torch.randn(4, 8)), ("score", torch.randn(2, 8))]]


class Resetting(Stream):
    def reset(self, x):
        self.history.zero_()
        return x + 1


def only_writes():
    return Resetting(), [[("forward", torch.rand(1, 4, 8)), ("reset", torch.rand(1, 4))]]


class Mixer(Stream):
    def mix(self, gain, parts):
        return self.forward(parts["voice"] - gain * parts["noise"])

    def reset(self, x):
        self.history.mul_(0)
        return x + 1


def mixer():
    gain, voice, noise = torch.rand(1, 4, 8), torch.rand(1, 4, 8) + 1, torch.rand(1, 4, 8)
    first = ("mix", gain, {"voice": voice, "noise": noise})
    second = ("mix", gain, {"noise": noise, "voice": voice})
    return Mixer(), [[first, second, ("reset", gain), first]]


class Counting(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


def hidden_state():
    return Counting(), [[("forward", torch.rand(1, 4))] * 2]


class Delay(Stream):
    def forward(self, chunk):
        last = self.history.clone()
        self.history.copy_(self.conv(chunk))
        return last


def delay():
    return Delay(), [[("forward", torch.rand(1, 4, 4)) for _ in range(2)]]


def chunks():
    return Stream(), [torch.rand(1, 4, 8) for _ in range(2)]


class Scores(nn.Module):
    """Returns its input, through a layer that is quantized."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2, bias=False)
        self.linear.weight.data = torch.eye(2)

    def forward(self, x):
        return self.linear(x)


def confused_after_one_step():
    """After the first step, the two classes lie within one 8-bit step of each other."""
    clear, close = torch.tensor([[0.0, 100.0]]), torch.tensor([[50.0, 50.01]])
    return Scores(), [[("forward", clear), *[("forward", close)] * 3]]
