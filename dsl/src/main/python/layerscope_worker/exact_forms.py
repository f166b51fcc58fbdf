"""Operators written with simpler ones, which give the same results."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch


def padded(x: torch.Tensor, pads: list[int], mode: str = "constant", value: Any = None) -> Any:
    """`pad` as a concatenation of slices."""
    if mode == "constant":
        return torch.ops.aten.pad.default(x, pads, mode, value)
    for axis, before, after in zip(itertools.count(x.dim() - 1, -1), pads[::2], pads[1::2]):
        length = x.shape[axis]
        wanted = range(-before, length + after)
        # A negative pad crops. Only the circular mode does that before it pads.
        start, kept = max(-before, 0), length + min(before, 0) + min(after, 0)
        places = {
            "replicate": [min(max(i, 0), length - 1) for i in wanted],
            "circular": [start + (i - start) % kept for i in wanted],
            "reflect": [length - 1 - abs(length - 1 - abs(i)) for i in wanted],
        }[mode]
        rising = itertools.groupby(enumerate(places), lambda pair: pair[1] - pair[0])
        parts = [
            x if len(run) == length else torch.ops.aten.slice.Tensor(x, axis, run[0], run[-1] + 1)
            for run in ([place for _, place in pairs] for _, pairs in rising)
        ]
        x = torch.cat(parts, axis) if len(parts) > 1 else parts[0]
    return x


def as_linear(bias: Any, x: Any, matrix: Any, beta: float = 1, alpha: float = 1) -> Any:
    """`addmm` as a linear, whose weights get the recipe's bits and not those of an activation."""
    if (beta, alpha) != (1, 1) or bias.shape != matrix.shape[1:]:
        return torch.addmm(bias, x, matrix, beta=beta, alpha=alpha)
    return torch.nn.functional.linear(x, matrix.transpose(0, 1), bias)


def in_groups(x: Any, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    """`group_norm` as a layer norm over each group, and then each channel's scale and shift."""
    rows = x.reshape(x.shape[0], groups, -1)
    ones, zeros = torch.ones(rows.shape[-1]), torch.zeros(rows.shape[-1])
    x = torch.nn.functional.layer_norm(rows, rows.shape[-1:], ones, zeros, eps).reshape(x.shape)
    shape = [-1] + [1] * (x.dim() - 2)
    x = x if weight is None else x * weight.reshape(shape)
    return x if bias is None else x + bias.reshape(shape)


def by_instance(x: Any, weight: Any, bias: Any, mean: Any, spread: Any, *rest: Any) -> Any:
    """`instance_norm` as a group norm, or as a batch norm if it uses stored statistics."""
    of_input, momentum, eps = rest[:3]
    if of_input:
        return in_groups(x, x.shape[1], weight, bias, eps)
    return torch.nn.functional.batch_norm(x, mean, spread, weight, bias, False, momentum, eps)


def exponential_linear(x: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    below = torch.exp(torch.clamp(x, max=0) * float(input_scale)) - 1.0
    return (torch.relu(x) + below * float(alpha)) * float(scale)


def repeated(x: Any, counts: list[int]) -> Any:
    """`repeat` as a concatenation along each axis."""
    x = x.reshape([1] * (len(counts) - x.dim()) + list(x.shape))
    for axis, count in enumerate(counts):
        x = torch.cat([x] * count, axis) if count > 1 else x
    return x


def expanded(x: Any, sizes: list[int]) -> Any:
    own = [1] * (len(sizes) - x.dim()) + list(x.shape)
    return repeated(
        x, [max(new, 1) if old == 1 else 1 for old, new in zip(own, sizes, strict=True)]
    )


def shuffled(x: Any, groups: int) -> Any:
    return x.reshape(x.shape[0], groups, x.shape[1] // groups, -1).transpose(1, 2).reshape(x.shape)


def vector_norm(x: Any, order: float = 2, dim: Any = None, keepdim: bool = False) -> Any:
    axes = list(range(x.dim())) if dim is None else dim
    if order == 2:
        return torch.sqrt(torch.sum(x * x, axes, keepdim))
    if order == 0:
        return torch.ops.aten.linalg_vector_norm.default(x, order, dim, keepdim)
    size = torch.maximum(x, x * -1)
    if math.isinf(order):
        return (torch.amax if order > 0 else torch.amin)(size, axes, keepdim)
    if order == 1:
        return torch.sum(size, axes, keepdim)
    return torch.sum(size**order, axes, keepdim) ** (1 / order)


def pooled(
    x: Any, size: Any, stride: Any = (), pad: Any = (0,), gap: Any = (1,), ceil: bool = False
) -> Any:
    """`max_pool1d` as a 2-D pool of one row."""
    window = (1, *size), (1, *(stride or size)), (0, *pad), (1, *gap)
    return torch.max_pool2d(x.unsqueeze(-2), *window, ceil).squeeze(-2)


def resized(x: Any, size: Any, factors: Any, **how: Any) -> Any:
    """A 1-D interpolation as a 2-D one of one row."""
    size, factors = size and [1, *size], factors and [1.0, *factors]
    return torch.nn.functional.interpolate(x.unsqueeze(2), size, factors, **how).squeeze(2)


def softplus(x: Any, beta: float = 1, threshold: float = 20) -> Any:
    """Above the default threshold, the logarithm here is too small to change a float."""
    if threshold < 20:
        return torch.nn.functional.softplus(x, beta, threshold)
    x = x if beta == 1 else x * float(beta)
    x = torch.relu(x) + torch.log(torch.exp(torch.minimum(x, x * -1)) + 1.0)
    return x if beta == 1 else x * (1 / beta)


def variance(
    x: Any, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
) -> Any:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    axes = dim or list(range(x.dim()))
    count = math.prod(x.shape[axis] for axis in axes)
    centered = x - x.mean(axes, keepdim=True)
    lost = unbiased if correction is None else correction
    return (centered * centered).mean(axes, keepdim) * (count / (count - lost))


def cell_linears(x: Any, h: Any, w_x: Any, w_h: Any, b_x: Any = None, b_h: Any = None) -> Any:
    """What a recurrent cell makes of its input, and of its hidden state."""
    return torch.nn.functional.linear(x, w_x, b_x), torch.nn.functional.linear(h, w_h, b_h)


def lstm_cell(x: Any, state: list[Any], *weights: Any) -> Any:
    admit, keep, new, emit = torch.add(*cell_linears(x, state[0], *weights)).chunk(4, 1)
    cell = keep.sigmoid() * state[1] + admit.sigmoid() * new.tanh()
    return emit.sigmoid() * cell.tanh(), cell


def gru_cell(x: Any, h: Any, *weights: Any) -> Any:
    of_x, of_h = (part.chunk(3, 1) for part in cell_linears(x, h, *weights))
    reset, update = (of_x[0] + of_h[0]).sigmoid(), (of_x[1] + of_h[1]).sigmoid()
    new = (of_x[2] + reset * of_h[2]).tanh()
    return new + update * (h - new)


def exact_forms() -> dict[str, Callable[..., Any]]:
    """For each operator that can be rewritten, a function that computes it with simpler ones."""
    recurrent = {
        name: torch._decomp.decomposition_table[getattr(torch.ops.aten, name).input]
        for name in ("lstm", "gru", "rnn_tanh", "rnn_relu")
    }
    return recurrent | {
        "abs": lambda x: torch.maximum(x, x * -1),
        "addmm": as_linear,
        "channel_shuffle": shuffled,
        "elu": exponential_linear,
        "expand": expanded,
        "expand_as": lambda x, like: expanded(x, like.shape),
        "group_norm": lambda *args: in_groups(*args[:5]),
        "gru_cell": gru_cell,
        "instance_norm": by_instance,
        "linalg_vector_norm": vector_norm,
        "lstm_cell": lstm_cell,
        "max_pool1d": pooled,
        "mish": lambda x: x * softplus(x).tanh(),
        "neg": lambda x: x * -1,
        "pad": padded,
        "repeat": repeated,
        "rnn_relu_cell": lambda *args: torch.add(*cell_linears(*args)).relu(),
        "rnn_tanh_cell": lambda *args: torch.add(*cell_linears(*args)).tanh(),
        "rsqrt": lambda x: torch.reciprocal(torch.sqrt(x)),
        "softplus": softplus,
        "stack": lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
        "std": lambda *args, **named: variance(*args, **named).sqrt(),
        "unbind": lambda x, dim=0: [x.select(dim, i) for i in range(x.shape[dim])],
        "upsample_linear1d": lambda x, size, corners, factors: resized(
            x, size, factors, mode="bilinear", align_corners=corners
        ),
        "upsample_nearest1d": resized,
        "var": variance,
    }
