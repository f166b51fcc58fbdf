"""Estimates from gradients how much of the outputs' noise each rounding makes."""

import collections
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .. import graphs, observed, upstream
from ..model.methods import Inputs


def sources(
    prepared: GraphModule, samples: Iterable[Inputs], with_constants: bool
) -> list[dict[str, Any]]:
    """For each observer its noise, and the ATen nodes that write or read what it rounds."""
    constants = observed.constant_observers(prepared)
    nodes = [one for one in prepared.graph.find_nodes(op="call_module") if one.users]
    watched = set(nodes) if with_constants else set(nodes) - constants
    noise: dict[Node, float] = collections.defaultdict(float)
    chance = torch.Generator().manual_seed(0)
    for inputs in samples:
        seen = observed.with_gradients(prepared, watched, inputs, chance)
        for node, (value, gradient) in seen.items():
            if gradient is not None and value.dim():
                held = observed.value_of(node) if node in constants else value
                effects = observed.rounded(observed.observer_of(node), held).sub_(value)
                effects.mul_(gradient).nan_to_num_(0, 0, 0)
                # One random sum is a rough estimate, and the squares alone miss what adds up.
                noise[node] += float(effects.sum().square() + effects.norm().square())
    by_observer: dict[Any, list[Node]] = {}
    for node in nodes:
        by_observer.setdefault(observed.observer_of(node), []).append(node)
    return [
        {
            "noise": min(1e300, max(noise[node] for node in own)),
            "isConstant": own[0] in constants,
            "atenNodes": sorted({name for node in own for name in around(node, constants)}),
        }
        for own in by_observer.values()
    ]


def around(node: Node, constants: set[Node]) -> list[str]:
    writer = [] if node in constants else [node.all_input_nodes[0]]
    if writer and graphs.operator_of(writer[0]) == "relu":  # It may be folded into its producer.
        writer += writer[0].all_input_nodes
    names = (upstream.stamps(one).get("aten") for one in [*writer, *node.users])
    return [name for name in names if name]
