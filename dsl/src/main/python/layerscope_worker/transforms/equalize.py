"""`equalize`: moves a factor for each channel from one layer into the next ones.

The float model stays the same. The factors that are tried include those of cross-layer
equalization (Nagel et al., 2019), of SmoothQuant (Xiao et al., 2022) and of AWQ (Lin et al., 2023).
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..channel_paths import ChannelPath, channel_paths
from ..observed import FloatRun, digest_of, observer_of, replace_constant, value_of
from ..weighted import Weighted
from . import Phase, Transform

LARGEST_FACTOR = 2.0**10
# The noise of a larger layer is estimated from this many of its output channels.
MOST_ROWS = 2048


@dataclasses.dataclass
class Channels:
    """The lowest value, the highest and the mean square of each channel of a tensor."""

    low: torch.Tensor
    high: torch.Tensor
    squares: torch.Tensor
    count: int

    @staticmethod
    def of(tensor: torch.Tensor, axis: int) -> "Channels":
        rows = tensor.movedim(axis, 0).reshape(tensor.shape[axis], -1)
        low, high = rows.amin(1).clamp(max=0), rows.amax(1).clamp(min=0)
        return Channels(low, high, rows.square().sum(1), rows.shape[1])

    def join(self, other: "Channels") -> "Channels":
        low, high = self.low.minimum(other.low), self.high.maximum(other.high)
        return Channels(low, high, self.squares + other.squares, self.count + other.count)

    def magnitudes(self) -> torch.Tensor:
        return self.high.maximum(-self.low)

    def energies(self) -> torch.Tensor:
        return self.squares / self.count

    def lost(self, observer: Any, factors: torch.Tensor) -> torch.Tensor:
        """The share of each channel's energy that one range for all of them makes noise."""
        low, high = (self.low / factors).min(), (self.high / factors).max()
        symmetric = observer.qscheme == torch.per_tensor_symmetric
        width = 2 * high.maximum(-low) if symmetric else high - low
        noise: torch.Tensor = (
            width / (observer.quant_max - observer.quant_min) * factors
        ) ** 2 / 12
        return (noise / self.energies()).nan_to_num(0).clamp(max=1)


def equalize(
    prepared: GraphModule,
    samples: Iterable[tuple[torch.Tensor, ...]],
    earlier: Iterable[GraphModule] = (),
) -> None:
    """Takes the factors with the least estimated noise, unless they gain under a decibel."""
    paths = channel_paths(prepared)
    if any(take_equalized(paths, channel_paths(other)) for other in earlier):
        paths = []
    axes = {node: axis for path in paths for node, axis in path.activations.items()}
    seen: dict[Node, Channels] = {}

    def add(node: Node, value: Any) -> None:
        if node in axes and value.numel():
            own = Channels.of(value, axes[node])
            seen[node] = own.join(seen[node]) if node in seen else own

    with torch.no_grad():
        for inputs in samples if paths else []:
            FloatRun(prepared, add).run(*inputs)
    for path in paths:
        if path.activations.keys() <= seen.keys():
            rescale_if_better(path, seen)
    prepared.recompile()


def take_equalized(paths: list[ChannelPath], others: list[ChannelPath]) -> bool:
    """Takes the constants of another method that has the same paths, so that they stay shared."""
    own, theirs = (
        [node for path in side for node in (*path.constants, *(r.weights for r in path.readers))]
        for side in (paths, others)
    )
    if list(map(digest_of, own)) != list(map(digest_of, theirs)):
        return False
    for node, twin in zip(own, theirs, strict=True):
        if hasattr(twin.graph.owning_module, f"equalized_{twin.name}"):
            replace_constant(node, "equalized", value_of(twin))
    return True


def rescale_if_better(path: ChannelPath, seen: dict[Node, Channels]) -> None:
    filters = [reader.filters(value_of(reader.weights)) for reader in path.readers]
    largest = [own.abs().amax(3) for own in filters]
    inputs = [seen[reader.source].energies() for reader in path.readers]
    signal = sum(
        own.square().sum((1, 3)).flatten() * energies
        for own, energies in zip(filters, inputs, strict=True)
    )
    rounded = {observer_of(node): seen[node] for node in path.activations}
    source = path.constants[0]
    weights = Channels.of(value_of(source), 0)
    if not any(hasattr(observer_of(source), name) for name in ("ch_axis", "num_steps")):
        rounded[observer_of(source)] = weights

    def noise(factors: torch.Tensor) -> float:
        total = sum((signal * own.lost(by, factors)).sum() for by, own in rounded.items())
        for reader, own, energies in zip(path.readers, largest, inputs, strict=True):
            total += weight_noise(reader, own, energies, factors)
        return float(total)

    first, last = (seen[list(path.activations)[end]] for end in (0, -1))
    # A channel that a ReLU kept at zero in these samples may be loud in others.
    floor = (
        first.magnitudes() / 4 * (last.magnitudes().max() / first.magnitudes().max()).clamp(max=1)
    )
    sizes = [weights.magnitudes(), last.magnitudes().maximum(floor), first.energies().sqrt()]
    columns = torch.stack([own.amax(1).flatten() for own in largest]).amax(0)
    tried = [
        centred(size**share / columns ** (rest * (1 - share)))
        for size, share, rest in itertools.product(sizes, (0.25, 0.5, 0.75, 1), (0, 1))
    ]
    best = min(tried, key=noise)
    if noise(best) < 0.8 * noise(torch.ones_like(best)):
        rescale(path, best)


def centred(factors: torch.Tensor) -> torch.Tensor:
    """With a median of 1, which is also the factor of a channel that is all zeros."""
    logarithms = factors.log().nan_to_num(torch.nan, torch.nan, torch.nan)
    around = (logarithms - logarithms.nanmedian()).nan_to_num(0).exp()
    return around.clamp(1 / LARGEST_FACTOR, LARGEST_FACTOR)


def weight_noise(
    reader: Weighted, largest: torch.Tensor, energies: torch.Tensor, factors: torch.Tensor
) -> torch.Tensor:
    """What the rounding of its weights adds to a reader's result, at one position."""
    observer = observer_of(reader.weights)
    stride = math.ceil(largest.shape[1] / MOST_ROWS)
    scaled = largest[:, ::stride] * factors.view(len(largest), 1, -1)
    felt = (energies / factors**2).view(len(largest), 1, -1)
    if hasattr(observer, "num_steps"):
        size = observer.block_size[1]
        ranges = scaled.unflatten(2, (-1, size)).amax(3)
        felt = felt.unflatten(2, (-1, size)).sum(3)
    else:
        ranges = scaled.amax(2, keepdim=True)
        ranges = ranges if hasattr(observer, "ch_axis") else ranges.max().expand_as(ranges)
        felt = felt.sum(2, keepdim=True)
    steps: torch.Tensor = 2 * ranges / (observer.quant_max - observer.quant_min)
    return (steps**2 / 12 * felt).sum() * stride * reader.shape[2:].numel()


def rescale(path: ChannelPath, factors: torch.Tensor) -> None:
    for constant in path.constants:
        value = value_of(constant)
        replace_constant(constant, "equalized", (value.movedim(0, -1) / factors).movedim(-1, 0))
    for reader in path.readers:
        value = value_of(reader.weights).clone(memory_format=torch.contiguous_format)
        filters = reader.filters(value)
        filters *= factors.view(len(filters), 1, -1, 1)
        replace_constant(reader.weights, "equalized", value)


TRANSFORM = Transform({Phase.PREPARED: equalize}, takes_samples=True, takes_earlier=True)
