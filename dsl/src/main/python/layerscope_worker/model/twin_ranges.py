"""Gives prefill and decode of a stock language model the same ranges. Scripts carry a copy."""

from typing import Any

import torch
from torch.fx import GraphModule

from ..graphs import is_observer, observer_at, operator_of, variable_nodes


def share_ranges(prefill: GraphModule, decode: GraphModule) -> None:
    """Decode sees too few tokens to find its own, and the cache needs one encoding in both."""
    first, second = observers_by_operator(prefill), observers_by_operator(decode)
    for key in first.keys() & second.keys():
        if len(first[key]) == len(second[key]):
            for twins in zip(first[key], second[key], strict=True):
                join_ranges(twins)
    for observer in (*prefill.children(), *decode.children()):
        join_ranges([observer, *getattr(observer, "input_observers", [])])  # A concat's.


def observers_by_operator(prepared: GraphModule) -> dict[Any, list[Any]]:
    """The observers of the results of each operator, in order, and apart for each kind of code."""
    variable = variable_nodes(prepared)
    found: dict[Any, list[Any]] = {}
    for node in filter(is_observer, prepared.graph.nodes):
        observer, op = observer_at(prepared, node), operator_of(node.all_input_nodes[0])
        if op and node in variable:
            found.setdefault((op, observer.dtype), []).append(observer)
    return found


def join_ranges(observers: Any) -> None:
    ranged = [one for one in observers if hasattr(one, "max_val") and not hasattr(one, "histogram")]
    if len(ranged) > 1:
        low = torch.stack([one.min_val for one in ranged]).min()
        high = torch.stack([one.max_val for one in ranged]).max()
        for one in ranged:
            one.min_val, one.max_val = low, high
