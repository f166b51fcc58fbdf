"""`tuneRanges`: gives each activation the range that is expected to cost the outputs least."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..observed import constant_observers, observer_of, value_of, with_gradients
from . import Phase, Transform

# Magnitudes are counted in bins on a logarithmic axis, from 2^-24 to 2^24.
BINS_PER_OCTAVE = 16
BINS = 48 * BINS_PER_OCTAVE


@dataclasses.dataclass
class Costs:
    """Sums over the samples for one range. Row 0 is about negative values, and row 1 positive."""

    # For each bin, how much the outputs feel an error in its values.
    sensitivity: Any = 0
    # For each bin, the outputs' squared error if the range ends there.
    clipping: Any = dataclasses.field(default_factory=lambda: torch.zeros(2, BINS).double())
    # For each bin, the number of samples whose largest magnitude it holds.
    peaks: Any = 0


def tune_ranges(prepared: GraphModule, samples: Iterable[tuple[torch.Tensor, ...]]) -> None:
    """Weighs clipping against rounding, each by the gradient of the outputs."""
    constants, groups = constant_observers(prepared), range_groups(prepared)
    costs = {node: own for nodes in groups if (own := Costs()) for node in nodes}
    watched = costs.keys() - constants
    chance = torch.Generator().manual_seed(0)
    for inputs in samples:
        for node, (value, gradient) in with_gradients(prepared, watched, inputs, chance).items():
            add_costs(costs[node], value, gradient)
    for nodes in groups:
        if torch.is_tensor(costs[nodes[0]].peaks):
            low, high = best_range(costs[nodes[0]], observer_of(nodes[0]))
            for constant in filter(torch.numel, map(value_of, constants.intersection(nodes))):
                low, high = low.minimum(constant.min()), high.maximum(constant.max())
            for node in nodes:
                observer_of(node).min_val, observer_of(node).max_val = low.float(), high.float()


def range_groups(prepared: GraphModule) -> list[list[Node]]:
    """The nodes that must have one range: those of one observer, and a concat with its inputs."""
    groups: dict[Any, list[Node]] = {}
    for node in prepared.graph.find_nodes(op="call_module"):
        observer = observer_of(node)
        if hasattr(observer, "max_val") and not hasattr(observer, "histogram"):
            groups.setdefault(observer, []).append(node)
    for observer in list(groups):
        for other in getattr(observer, "input_observers", []):
            joined = list(dict.fromkeys(groups[observer] + groups.get(other, [])))
            groups.update({observer_of(node): joined for node in joined})
    return list({nodes[0]: nodes for nodes in groups.values()}.values())


def bin_edges() -> torch.Tensor:
    """The largest magnitude of each bin."""
    return torch.exp2((torch.arange(BINS, dtype=torch.float64) - BINS // 2) / BINS_PER_OCTAVE)


def add_costs(costs: Costs, value: torch.Tensor, gradient: torch.Tensor | None) -> None:
    value = value.flatten().nan_to_num()
    octaves = value.abs().clamp_(min=2**-30).log2_()
    places = octaves.mul_(BINS_PER_OCTAVE).ceil_().add_(BINS // 2).clamp_(0, BINS - 1)
    places = places.add_(value > 0, alpha=BINS).long()

    def summed(weights: torch.Tensor | None) -> torch.Tensor:
        return places.bincount(weights, 2 * BINS).double().view(2, BINS)

    counts, edges = summed(None), bin_edges()
    sensitivity = counts / len(value)
    if gradient is not None:
        slopes = gradient.flatten().nan_to_num(0, 0, 0)
        felt = summed(slopes.square())
        # A gradient holds for small errors alone, so no value counts as free to clip.
        sensitivity = felt + (felt.sum() / 4 + 1e-30) * sensitivity
        # Clipping moves all its values one way, so their effects add up before they are squared.
        signed = summed(slopes)
        costs.clipping += (from_the_top(signed * edges) - edges * from_the_top(signed)).square()
    costs.sensitivity += sensitivity
    peaks = ((counts > 0) * torch.arange(BINS)).amax(1)
    costs.peaks += torch.nn.functional.one_hot(peaks, BINS)


def from_the_top(bins: torch.Tensor) -> torch.Tensor:
    """The sum of each bin and all above it."""
    return bins.flip(-1).cumsum(-1).flip(-1)


def best_range(costs: Costs, observer: Any) -> tuple[torch.Tensor, torch.Tensor]:
    edges = bin_edges()
    (lows, below), (highs, above) = (expected_clipping(costs, side) for side in (0, 1))
    symmetric = observer.qscheme == torch.per_tensor_symmetric
    widths = 2 * torch.maximum(lows[:, None], highs) if symmetric else lows[:, None] + highs
    steps = widths / (observer.quant_max - observer.quant_min)
    # A value under a step's typical error is lost, but no more than that.
    sensitivity = costs.sensitivity.sum(0)
    lost, kept = (sensitivity * edges**2).cumsum(0), from_the_top(sensitivity)
    first = torch.searchsorted(edges, steps / math.sqrt(12)).clamp(1, BINS - 1)
    errors = lost[first - 1] + kept[first] * steps**2 / 12 + below[:, None] + above
    low, high = torch.unravel_index(errors.argmin(), errors.shape)
    return -lows[low].float(), highs[high].float()


def expected_clipping(costs: Costs, side: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The magnitudes at which one side may end, and the error of each on samples yet to come.

    Those are taken to be like the samples that were seen, times a factor whose logarithm has a
    Laplace distribution. It is wider the more the samples' peaks differ, and the fewer they are.
    """
    bins, peaks = torch.arange(BINS), costs.peaks[side] * (torch.arange(BINS) > 0)
    if not peaks.any():
        return torch.zeros(1), torch.zeros(1)
    edges = bin_edges()
    ones, linear, square = (from_the_top(costs.sensitivity[side] * edges**n) for n in range(3))
    clipping = costs.clipping[side] + (square - 2 * edges * linear + edges**2 * ones).clamp(min=0)
    highest = bins.repeat_interleave(peaks)[-5:].flip(0)
    # The gaps between the highest peaks tell how far the next may go (Hill's estimate).
    gaps = (highest[:-1] - highest[-1]).sum() / BINS_PER_OCTAVE
    spread = (0.4 * (gaps + 0.3) / len(highest)).clamp(0.05, 0.1) * BINS_PER_OCTAVE
    shifts = torch.arange(-4 * BINS_PER_OCTAVE, 4 * BINS_PER_OCTAVE + 1)
    odds = torch.softmax(-shifts.abs() / spread, 0).double()
    ends = (highest[0] + shifts).clamp(0, BINS - 1)
    return edges[ends], clipping[(ends[:, None] - shifts).clamp(0, BINS - 1)] @ odds


TRANSFORM = Transform({Phase.CALIBRATED: tune_ranges}, takes_samples=True)
