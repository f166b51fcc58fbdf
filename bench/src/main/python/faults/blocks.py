"""Blocks with one fault each. The operator at fault is alone in a module named `guilty`."""

import random

import planting
import torch
from backbones import Architecture, Attention, Op, Wired, between
from torch import Tensor, nn


def masked_attention(shape: Architecture, chance: random.Random, size: float) -> nn.Module:
    count = shape.positions
    if chance.random() < 0.5:
        hidden = torch.ones(count, count).triu(1).bool()
    else:
        hidden = (torch.arange(count) >= count * chance.uniform(0.3, 0.8)).expand(count, count)
    hidden = hidden[None].clone()
    guilty = chance.choice(
        [
            Op(torch.add, torch.zeros(hidden.shape).masked_fill(hidden, -size)),
            Op(lambda logits, mask: logits.masked_fill(mask, -size), hidden),
        ]
    )
    attention = Attention(shape.width, Wired(lambda m, x: m.guilty(x), guilty=guilty))
    attention.value.bias.data.zero_()
    # What all positions share would pass through any attention weights unharmed.
    centre = Op(lambda x: x - x.mean(1, keepdim=True))
    return Wired(
        lambda m, x: 3 * shape.from_tokens(m.attention(m.centre(shape.tokens(x)))),
        centre=centre,
        attention=attention,
    )


def mask_constant(shape: Architecture, chance: random.Random) -> nn.Module:
    return masked_attention(shape, chance, chance.choice([6e4, 1e9, torch.finfo().max]))


def weight_granularity(shape: Architecture, chance: random.Random) -> nn.Module:
    """A few rows are far wider than the rest, and a gain after the layer undoes that."""
    gains = torch.ones(shape.width)
    gains[chance.sample(range(shape.width), chance.randint(1, 3))] = between(chance, 40, 150)
    guilty = shape.mix(kernel=3)
    with torch.no_grad():
        guilty.get_parameter("weight").movedim(0, -1).mul_(gains)
    undo = Op(torch.mul, shape.per_channel(1 / gains))
    return Wired(lambda m, x: m.undo(m.guilty(x)), guilty=guilty, undo=undo)


def clipping(shape: Architecture, chance: random.Random) -> nn.Module:
    """Sums a second input, whose signs cancel in the first sample: see `levels`."""
    guilty = shape.mix()
    with torch.no_grad():
        guilty.get_parameter("weight").abs_().mul_(between(chance, 0.3, 1))
    return Wired(lambda m, x, level: x + m.guilty(level), guilty=guilty)


def levels(shape: Architecture, cancelling: bool) -> Tensor:
    """Always from -1 to 1, so that the input itself is never clipped."""
    tokens = torch.ones(1, shape.positions, shape.width)
    if cancelling:
        tokens[..., ::2] = -1
    else:
        tokens *= torch.linspace(-1, 1, shape.positions)[torch.randperm(shape.positions), None]
    return shape.from_tokens(tokens).contiguous()


def activation_outliers(shape: Architecture, chance: random.Random) -> nn.Module:
    """One channel carries a massive offset for a while."""
    offset = torch.zeros(shape.width)
    offset[chance.randrange(shape.width)] = between(chance, 250, 1000)
    guilty, undo = (Op(torch.add, shape.per_channel(sign * offset)) for sign in (1, -1))
    return Wired(lambda m, x: m.undo(m.guilty(x)), guilty=guilty, undo=undo)


def concatenation(shape: Architecture, chance: random.Random, ratio: float) -> nn.Module:
    wide, narrow, order = shape.mix(), shape.mix(), chance.choice([1, -1])
    with torch.no_grad():
        wide.get_parameter("weight").mul_(ratio)

    def wiring(m: Wired, x: Tensor) -> Tensor:
        parts = dict(m.named_children())
        joined = parts["guilty"](*[parts["wide"](x), parts["narrow"](x)][::order])
        large, small = (joined.narrow(shape.axis, i * shape.width, shape.width) for i in (0, 1))
        large, small = (large, small)[::order]
        return 0.5 / ratio * large + small  # type: ignore[no-any-return]

    guilty = Op(lambda first, second: torch.cat([first, second], shape.axis))
    return Wired(wiring, wide=wide, narrow=narrow, guilty=guilty)


def concat_range(shape: Architecture, chance: random.Random) -> nn.Module:
    return concatenation(shape, chance, between(chance, 40, 700))


def bias_overflow(shape: Architecture, chance: random.Random) -> nn.Module:
    """Some channels are all but dead, as batch norm leaves them, and keep their biases."""
    guilty = shape.mix(kernel=3)
    with torch.no_grad():
        for channel in chance.sample(range(shape.width), chance.randint(1, 4)):
            guilty.get_parameter("weight")[channel] *= between(chance, 1e-5, 2e-4)
            guilty.get_parameter("bias")[channel] = chance.choice([-1, 1]) * between(chance, 1, 4)
    return Wired(lambda m, x: m.guilty(x), guilty=guilty)


def bias_wrap(shape: Architecture, chance: random.Random) -> nn.Module:
    """One channel of a linear or of a layer norm has a large bias, which is taken off again."""
    guilty = chance.choice([nn.Linear(shape.width, shape.width), nn.LayerNorm(shape.width)])
    offset = torch.zeros(shape.width)
    offset[chance.randrange(shape.width)] = chance.choice([4, 8, 16])
    guilty.get_parameter("bias").data.copy_(offset)
    return Wired(
        lambda m, x: x + shape.from_tokens(m.undo(m.guilty(shape.tokens(x)))),
        guilty=guilty,
        undo=Op(torch.sub, offset),
    )


def shared_bias(shape: Architecture, chance: random.Random) -> nn.Module:
    """One layer is called on two tensors of very different sizes."""
    guilty, gain = shape.mix(), between(chance, 5, 20)
    nn.init.uniform_(guilty.get_parameter("bias"), -1, 1)
    return Wired(lambda m, x: m.guilty(x) + m.guilty(x * gain) / gain, guilty=guilty)


def weight_rounding(shape: Architecture, chance: random.Random) -> nn.Module:
    """Ordinary weights carry a large pattern too. That is taken off, and their error stays."""
    guilty, pattern = shape.mix(), between(chance, 60, 150) * torch.randn(shape.shape)
    guilty.get_parameter("bias").data.zero_()
    add, undo = Op(torch.add, pattern), Op(torch.sub, guilty(pattern).detach())
    return Wired(lambda m, x: m.undo(m.guilty(m.add(x))), add=add, guilty=guilty, undo=undo)


def activation_rounding(shape: Architecture, chance: random.Random) -> nn.Module:
    """Many sums, each of which is rounded as usual. What they add comes to nothing."""
    ramp = 3 * torch.linspace(-1, 1, shape.width)
    terms = [0.2 * torch.randn(shape.width) for _ in range(chance.randint(40, 60))]
    terms = [ramp, ramp, *terms, *(-term for term in terms), -ramp, -ramp]
    guilty = Op(lambda x, *parts: sum(parts, x), *map(shape.per_channel, terms))
    return Wired(lambda m, x: m.guilty(x), guilty=guilty)


def channel_imbalance(shape: Architecture, chance: random.Random) -> nn.Module:
    """A few channels are far smaller than the rest. This block comes last."""
    guilty = shape.mix()
    with torch.no_grad():
        for channel in chance.sample(range(shape.width), chance.randint(1, 3)):
            guilty.get_parameter("weight")[channel] *= between(chance, 0.002, 0.005)
            guilty.get_parameter("bias")[channel] = 0
    return Wired(lambda m, x: m.guilty(x), guilty=guilty)


def does_not_lower(shape: Architecture, chance: random.Random) -> nn.Module:
    """ExecuTorch's builder fails on a padding that repeats the edge."""
    width = chance.randint(1, 3)

    def wiring(m: Wired, x: Tensor) -> Tensor:
        padded: Tensor = m.get_submodule("guilty")(x.reshape(1, 4, 4, -1))
        return padded[:, :, width:, width:].reshape(shape.shape)

    return Wired(wiring, guilty=nn.ReplicationPad2d((0, width, 0, width)))


def fp16_overflow(shape: Architecture, chance: random.Random) -> nn.Module:
    gain = between(chance, 300, 900)
    guilty = shape.mix(kernel=3)
    with torch.no_grad():
        guilty.get_parameter("weight").mul_(gain)
    return Wired(lambda m, x: m.guilty(x * gain) / gain / gain, guilty=guilty)


def encoding_mismatch(shape: Architecture, chance: random.Random) -> nn.Module:
    planting.install()
    name = f"{planting.WRONG_SCALE}{chance.choice([-1, 1]) * chance.randint(10, 50)}"
    marked = Wired(lambda m, x: m.guilty(x), guilty=shape.mix(kernel=3))
    return Wired(lambda m, x: getattr(m, name)(x), **{name: marked})


def layout_mismatch(shape: Architecture, chance: random.Random) -> nn.Module:
    planting.install()
    side = chance.choice([4, 8])
    marked = Wired(lambda m, x: m.guilty(x), guilty=Op(lambda x: x.permute(1, 0, 2)))

    def wiring(m: Wired, x: Tensor) -> Tensor:
        moved: Tensor = getattr(m, planting.WRONG_AXES)(x.reshape(side, -1, side))
        return moved.reshape(shape.shape)

    return Wired(wiring, **{planting.WRONG_AXES: marked})


def backend_op(shape: Architecture, chance: random.Random) -> nn.Module:
    """The emulator's own faults: an 8x8 average pool, and a 16-bit log of values over 0.5."""
    if shape.name == "cnn":
        return Wired(
            lambda m, x: x + m.guilty(x).repeat_interleave(8, 2).repeat_interleave(8, 3),
            guilty=nn.AvgPool2d(8),
        )
    top = between(chance, 4, 8)
    return Wired(lambda m, x: m.guilty(x.sigmoid() * top + 0.5), guilty=Op(torch.log))


def boundary_type(shape: Architecture, chance: random.Random) -> nn.Module:
    """The fault is in LPAI's lowering of any model."""
    return nn.Identity()
