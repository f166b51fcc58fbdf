"""`foldConstants`: computes ahead all that depends on no input."""

import torch
from executorch.backends.transforms.decompose_sdpa import DecomposeScaledDotProductAttention
from torch.fx import GraphModule

from ..graphs import keeping_origins, variable_nodes
from . import Phase, Transform


def fold_constants(model: GraphModule) -> None:
    """Computes all that depends on no input, and stores it. That includes attention's own mask."""
    with keeping_origins():
        DecomposeScaledDotProductAttention()(model)
    store_constants(model)


def store_constants(model: GraphModule) -> None:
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
                if "val" in source.meta:
                    stored.meta["val"] = source.meta["val"].new_empty(value.shape)
                node.replace_input_with(source, stored)
    for node in reversed(list(values)):
        if not node.users:
            graph.erase_node(node)
    model.recompile()


TRANSFORM = Transform({Phase.EXPORTED: fold_constants})
