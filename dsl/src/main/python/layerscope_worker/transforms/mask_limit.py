"""`limitMasks`: cuts the huge constants of attention masks."""

import operator
import re

import torch
from torch.fx import GraphModule, Node

from . import Phase, Transform


def limit_masks(model: GraphModule, limit: float) -> None:
    """Cuts huge constants on their way to a softmax or an exp, where -limit masks as -inf does."""
    arithmetic = "add|sub|rsub|mul|where|masked_fill|full|full_like|scalar_tensor"
    moves = (
        "div|neg|maximum|to|type_as|clone|contiguous|lift_fresh|detach|alias|view|reshape|expand|"
        "repeat|unsqueeze|squeeze|slice|select|index|permute|transpose|cat|triu|tril"
    )

    def is_one_of(node: Node, names: str) -> bool:
        return bool(re.match(rf"aten\._?({names})(_copy|_)?\.", str(node.target)))

    def cut(value: torch.Tensor) -> torch.Tensor:
        return torch.where(value >= 1000, limit, value.clamp(min=-limit))

    def cut_scalars(node: Node) -> None:
        for index, argument in enumerate(node.args):
            if isinstance(argument, int | float) and not -limit <= argument < 1000:
                node.update_arg(index, limit if argument > 0 else -limit)

    pending = [n.args[0] for n in model.graph.nodes if is_one_of(n, "(safe_|log_)?softmax")]
    # Before an exp, a large constant is as often a rate. Only what is put in last is a mask.
    for node in (n.args[0] for n in model.graph.nodes if is_one_of(n, "exp")):
        if is_one_of(node, "where|masked_fill"):
            cut_scalars(node)
        if is_one_of(node, "where|masked_fill|add"):
            fills = "full|full_like|scalar_tensor"
            pending += [
                n for n in node.all_input_nodes if n.op == "get_attr" or is_one_of(n, fills)
            ]
    seen = set()
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if node.op == "get_attr":
            constant = operator.attrgetter(node.target)(model)
            if constant.is_floating_point():
                constant.data = cut(constant.data)
        elif is_one_of(node, f"{arithmetic}|{moves}") and node.meta["val"].is_floating_point():
            pending += [] if is_one_of(node, "full_like") else node.all_input_nodes
            if is_one_of(node, arithmetic):
                cut_scalars(node)
    model.recompile()


TRANSFORM = Transform({Phase.ANNOTATED: limit_masks})
