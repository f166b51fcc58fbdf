"""The benchmark's models. Depth, width, position and the fault's size all come from the seed."""

import random
from collections.abc import Callable

import blocks
import torch
from backbones import Architecture, Network, Op, Sample, Wired, between, noise
from torch import Tensor, nn

Case = tuple[nn.Module, list[Sample], list[Sample]]
Block = Callable[[Architecture, random.Random], nn.Module]
CALIBRATION, EVALUATION = 16, 2


def build(kind: str, architecture: str, seed: int) -> Case:
    """`kind` is a cause's id, two of them joined by +, or the name of a control."""
    chance = random.Random(f"{kind} {architecture} {seed}")
    torch.manual_seed(chance.getrandbits(32))
    shape = Architecture(architecture, chance.choice([16, 24, 32]))
    depth = chance.randint(10, 14) if kind == "deep" else chance.randint(2, 5)
    parts = {name: block(name)(shape, chance) for name in kind.split("+")}
    first, *others = (named(name, part) for name, part in parts.items())
    model: nn.Module
    if kind == "channel-imbalance":
        model = nn.Sequential(Network(shape, depth, 0, nn.Identity()), first)
    else:
        extra = nn.Sequential(first, shape.block(), *others) if others else first
        model = Network(shape, depth, chance.randint(0, depth), extra)
    model.eval()
    samples = noise(shape, CALIBRATION + EVALUATION)
    if kind == "clipping":
        samples = [(*one, blocks.levels(shape, i == 0)) for i, one in enumerate(samples)]
    if kind == "channels-last-input":
        samples = [(x.contiguous(memory_format=torch.channels_last).double(),) for (x,) in samples]
    if kind == "default-observer":  # It keeps the first sample's range, and clips others.
        return model, samples[:CALIBRATION], samples[:1]
    return model, samples[:CALIBRATION], samples[CALIBRATION:]


def block(name: str) -> Block:
    return CONTROLS.get(name) or getattr(blocks, name.replace("-", "_"))


def named(cause: str, part: nn.Module) -> nn.Module:
    """Puts the cause into the paths of the block's modules, which tells two faults apart."""
    name = cause.replace("-", "_")
    return Wired(lambda m, *inputs: getattr(m, name)(*inputs), **{name: part})


def nothing(shape: Architecture, chance: random.Random) -> nn.Module:
    return nn.Identity()


def folded_relu(shape: Architecture, chance: random.Random) -> nn.Module:
    """A hugely negative channel makes the layer's steps coarse, and its ReLU never sees them."""
    layer = shape.mix(kernel=3)
    layer.get_parameter("bias").data[chance.randrange(shape.width)] = -between(chance, 30, 100)
    return nn.Sequential(layer, nn.ReLU())


def top_k_ties(shape: Architecture, chance: random.Random) -> nn.Module:
    """Most of the largest values are equal, so their indices are a matter of chance."""

    def ranked(x: Tensor, table: Tensor) -> Tensor:
        values, indices = x.clamp(max=0.25).topk(4)
        return x + (values * table[indices]).mean(-1, keepdim=True)

    return Op(ranked, torch.ones(shape.shape[-1]))


def inherited_softmax(shape: Architecture, chance: random.Random) -> nn.Module:
    """A softmax of coarse logits: far from float, right for its input, and of little weight."""
    gain = between(chance, 20, 40)
    return Wired(lambda m, x: x + 0.1 * (m.logits(x) * gain).softmax(-1), logits=shape.mix())


CONTROLS: dict[str, Block] = {
    "plain": nothing,
    "default-observer": nothing,
    "deep": nothing,
    "channels-last-input": nothing,
    "folded-relu": folded_relu,
    "top-k-ties": top_k_ties,
    "inherited-softmax": inherited_softmax,
    "small-mask": lambda shape, chance: blocks.masked_attention(shape, chance, 128),
    "balanced-concat": lambda shape, chance: blocks.concatenation(shape, chance, 1.5),
}
