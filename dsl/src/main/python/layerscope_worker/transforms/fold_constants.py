"""`foldConstants`: computes ahead all that depends on no input."""

import operator
from typing import Any

import torch
from executorch.backends.transforms.decompose_sdpa import DecomposeScaledDotProductAttention
from torch.fx import GraphModule, Node

from ..graphs import keeping_origins
from . import Phase, Transform


def variable_nodes(model: GraphModule) -> set[Node]:
    """Those whose values depend on an input or on chance, or whose memory such a node writes."""

    def memory(node: Any) -> Any:
        returned = getattr(getattr(node.target, "_schema", None), "returns", [])
        is_view = node.target is operator.getitem or any(one.alias_info for one in returned)
        return memory(node.args[0]) if is_view and isinstance(node.args[0], Node) else node

    def is_random(node: Node) -> bool:
        seeded = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        return seeded and not ("dropout" in str(node.target) and node.args[-1] is False)

    found: set[Node] = set()
    count = -1
    while count < len(found):
        count = len(found)
        for node in model.graph.nodes:
            computed = not found.isdisjoint(node.all_input_nodes) or is_random(node)
            if computed or node.op not in ("get_attr", "call_function"):
                found.add(node)
            writes = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
            if writes and (computed or memory(node.args[0]).op == "get_attr"):
                found.add(memory(node.args[0]))
    return found


def fold_constants(model: GraphModule) -> None:
    """Computes all that depends on no input, and stores it. That includes attention's own mask."""
    with keeping_origins():
        DecomposeScaledDotProductAttention()(model)
    variable, interpreter = variable_nodes(model), torch.fx.Interpreter(model)
    graph, values = model.graph, interpreter.env
    for node in list(graph.nodes):
        if node not in variable:
            with torch.no_grad():
                values[node] = interpreter.run_node(node)
            continue
        for source in node.all_input_nodes:
            if source not in variable and source.op == "call_function":
                # A copy for each reader, since a later operator may change the value in place.
                name = f"folded_{source.name}_for_{node.name}"
                value = values[source].detach().clone(memory_format=torch.contiguous_format)
                model.register_buffer(name, value)
                with graph.inserting_before(node):
                    stored = graph.get_attr(name)
                stored.meta["val"] = source.meta["val"].new_empty(value.shape)
                node.replace_input_with(source, stored)
    for node in reversed(list(values)):
        if not node.users:
            graph.erase_node(node)
    model.recompile()


TRANSFORM = Transform({Phase.EXPORTED: fold_constants}, repeatable=True)
