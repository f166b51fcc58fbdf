"""`tuneWeights`: rounds weights so that their errors cancel in the layer's result."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..compensation import compensated, compensated_in_blocks
from ..observed import (
    code_range,
    digest_of,
    is_tuned,
    observer_of,
    replace_constant,
    steps_of,
    untuned,
    value_of,
    with_gradients,
)
from ..weighted import Weighted, weighted_layers
from . import Phase, Transform

# The second moments that one pass over the samples may hold.
MOST_MOMENT_BYTES = 1 << 29


@dataclasses.dataclass
class Moments:
    """The sum of the outer products of a layer's input columns, for each group."""

    products: Any = 0
    count: int = 0


def tune_weights(
    prepared: GraphModule,
    samples: Iterable[tuple[torch.Tensor, ...]],
    earlier: Iterable[GraphModule] = (),
) -> None:
    """Puts in place of each layer's weights the values of the codes that suit its inputs best."""
    for other in earlier:
        take_tuned(prepared, other)
    layers = tunable(prepared)
    for some in within_memory(layers):
        for weights, moments in input_moments(prepared, some, samples).items():
            if moments.count and moments.products.isfinite().all():
                tune_layer(some[weights][0], moments)
    prepared.recompile()


def take_tuned(prepared: GraphModule, other: GraphModule) -> None:
    """Takes the weights that another method has tuned too, so that a program holds them once."""
    tuned = {digest_of(one.weights): one.weights for one in weighted_layers(other)}
    for weights in tunable(prepared):
        twin, own = tuned.get(digest_of(weights)), observer_of(weights)
        if twin and is_tuned(twin) and torch.equal(untuned(twin), untuned(weights)):
            theirs = observer_of(twin)
            if (theirs.quant_max, theirs.max_val.shape) == (own.quant_max, own.max_val.shape):
                replace_constant(weights, "tuned", value_of(twin))
                own.min_val, own.max_val = theirs.min_val, theirs.max_val


def tunable(prepared: GraphModule) -> dict[Node, list[Weighted]]:
    """The observers of the weights that have 8 bits or fewer, each with the layers that read it."""
    found: dict[Node, list[Weighted]] = {}
    for layer in weighted_layers(prepared):
        found.setdefault(layer.weights, []).append(layer)
    return {
        weights: layers
        for weights, layers in found.items()
        # An embedding may read them too, and needs the nearest codes.
        if len(layers) == len(weights.users)
        and observer_of(weights).quant_max < 256
        and not is_tuned(weights)
    }


def within_memory(layers: dict[Node, list[Weighted]]) -> list[dict[Node, list[Weighted]]]:
    """Divides the layers among passes. One with over 16,384 inputs keeps the nearest codes."""
    passes: list[dict[Node, list[Weighted]]] = []
    held = MOST_MOMENT_BYTES
    for weights, readers in layers.items():
        groups, _, inputs = readers[0].matrices(torch.empty(readers[0].shape, device="meta")).shape
        needed = 4 * groups * inputs**2
        if needed <= 2 * MOST_MOMENT_BYTES:
            if held + needed > MOST_MOMENT_BYTES:
                passes.append({})
                held = 0
            passes[-1][weights] = readers
            held += needed
    return passes


def input_moments(
    prepared: GraphModule,
    layers: dict[Node, list[Weighted]],
    samples: Iterable[tuple[torch.Tensor, ...]],
) -> dict[Node, Moments]:
    """A position counts for more in them, the more the outputs feel an error there."""
    moments = {weights: Moments() for weights in layers}
    readers = [layer for own in layers.values() for layer in own]
    watched = {node for layer in readers for node in (layer.node, layer.source)}
    chance = torch.Generator().manual_seed(0)
    for inputs in samples:
        seen = with_gradients(prepared, watched, inputs, chance)
        for layer in (one for one in readers if {one.node, one.source} <= seen.keys()):
            columns, own = layer.columns(seen[layer.source][0]), moments[layer.weights]
            weighted = columns
            if (gradient := seen[layer.node][1]) is not None:
                felt = gradient.square().sum(layer.channel_axis()).flatten()
                weighted = columns * (0.2 + 0.8 * (felt / felt.mean()).nan_to_num(1))
            if own.count:
                own.products.baddbmm_(weighted, columns.mT)
            else:
                own.products = weighted @ columns.mT
            own.count += columns.shape[2]
    return moments


def tune_layer(layer: Weighted, moments: Moments) -> None:
    """It also sets the observer's ranges, to those that the new values are codes of."""
    tune = tuned_blocks if hasattr(observer_of(layer.weights), "num_steps") else tuned_channels
    values = tune(layer, steadied(moments, layer.shape[2:].numel()))
    tuned = torch.empty(layer.shape)
    layer.filters(tuned).copy_(values.reshape(layer.filters(tuned).shape))
    replace_constant(layer.weights, "tuned", tuned)


def tuned_blocks(layer: Weighted, products: torch.Tensor) -> torch.Tensor:
    observer, weights = observer_of(layer.weights), layer.matrices(value_of(layer.weights))
    units = layer.matrices(steps_of(observer, layer.shape)).amax(2) / observer.num_steps
    # A block has consecutive input channels at one position of the kernel.
    size = observer.block_size[1]
    inputs = torch.arange(weights.shape[2]).view(-1, size, layer.shape[2:].numel())
    blocks, top = inputs.mT.reshape(-1, size), observer.quant_max
    groups = [
        compensated_in_blocks(own, blocks, unit, observer.num_steps, top, moments)
        for own, unit, moments in zip(weights, units, products, strict=True)
    ]
    values, multiples = map(torch.stack, zip(*groups, strict=True))
    magnitudes = (multiples * units[..., None] * top).reshape(observer.max_val.shape)
    del observer.min_val, observer.max_val
    observer.register_buffer("min_val", -magnitudes)
    observer.register_buffer("max_val", magnitudes)
    return values


def tuned_channels(layer: Weighted, products: torch.Tensor) -> torch.Tensor:
    observer, weights = observer_of(layer.weights), layer.matrices(value_of(layer.weights))
    steps = layer.matrices(steps_of(observer, layer.shape))
    # Under 8 bits, finer steps may be worth the clipping of a channel's largest weights. Each
    # factor is tried on a copy of the rows. One under a half could make a fitted bias overflow.
    coarse = observer.quant_max < 127 and hasattr(observer, "ch_axis")
    factors = torch.linspace(1, 0.55, 6 if coarse else 1)
    values, errors = compensated(
        weights.repeat(1, len(factors), 1),
        torch.cat([steps * factor for factor in factors], 1),
        code_range(observer),
        products,
    )
    if len(factors) > 1:
        groups, rows, _ = weights.shape
        by_factor = errors.view(groups, len(factors), rows).transpose(0, 1)
        best = by_factor.reshape(len(factors), -1, observer.max_val.numel()).sum(1).argmin(0)
        observer.min_val, observer.max_val = (
            observer.min_val * factors[best],
            observer.max_val * factors[best],
        )
        chosen = best.view(-1, rows) * rows + torch.arange(rows)
        values = values[torch.arange(groups)[:, None], chosen]
    return values


def steadied(moments: Moments, kernel_size: int) -> torch.Tensor:
    """Few samples show correlations between channels that others will not have.

    So the moments are mixed with those of independent channels. The correlation between the
    kernel's positions stays in these, since all channels together show it well.
    """
    products: torch.Tensor = moments.products
    groups, inputs, _ = products.shape
    channels, tiny = inputs // kernel_size, torch.finfo().tiny
    by_channel = products.view(groups, channels, kernel_size, channels, kernel_size)
    blocks = by_channel.diagonal(dim1=1, dim2=3)  # group, position, position, channel
    energies = blocks.diagonal(dim1=1, dim2=2).sum(2)
    shares = energies / (energies.sum(1, keepdim=True) + tiny)
    common = blocks.sum(3)
    common.diagonal(dim1=1, dim2=2).mul_(1 + 0.1 * kernel_size / (moments.count * channels))
    blocks += 0.1 * inputs / moments.count * common[..., None] * shares[:, None, None]
    diagonal = products.diagonal(dim1=1, dim2=2)
    diagonal += 0.01 * diagonal.mean(1, keepdim=True) + tiny
    return products


TRANSFORM = Transform({Phase.CALIBRATED: tune_weights}, takes_samples=True, takes_earlier=True)
