"""Gives prefill and decode of a stock language model the same ranges. Scripts carry a copy."""

import math
from typing import Any

import torch
from torch.fx import GraphModule

from ..graphs import is_observer, observer_at, operator_of, variable_nodes


def share_ranges(prefill: GraphModule, decode: GraphModule) -> None:
    """Decode sees too few tokens to find its own, and the cache needs one encoding in both."""
    first, second = observers_by_operator(prefill), observers_by_operator(decode)
    groups: list[Any] = [
        twins
        for key in first.keys() & second.keys()
        if len(first[key]) == len(second[key])
        for twins in zip(first[key], second[key], strict=True)
    ]
    # A concat has the range of its inputs.
    every: list[Any] = [*prefill.children(), *decode.children()]
    groups += [[one, *one.input_observers] for one in every if hasattr(one, "input_observers")]
    while sum(map(join_ranges, groups)):  # An observer may be in several groups.
        pass


def observers_by_operator(prepared: GraphModule) -> dict[Any, list[Any]]:
    """The observers of the results of each operator, in order, and apart for each kind of code."""
    variable = variable_nodes(prepared)
    found: dict[Any, list[Any]] = {}
    for node in filter(is_observer, prepared.graph.nodes):
        observer, op = observer_at(prepared, node), operator_of(node.all_input_nodes[0])
        if op and node in variable:
            found.setdefault((op, observer.dtype), []).append(observer)
    return found


def join_ranges(observers: Any) -> bool:
    """Gives each the range of all. Returns whether that changed any."""
    ranged = [one for one in observers if hasattr(one, "max_val") and not hasattr(one, "histogram")]
    ends = {(float(one.min_val), float(one.max_val)) for one in ranged}
    if len(ends) < 2 or any(math.isnan(end) for pair in ends for end in pair):
        return False
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    for one in ranged:
        one.min_val, one.max_val = torch.tensor(low), torch.tensor(high)
    return True
