"""`rewriteOps`: replaces operators with simpler ones that give the same results."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from ..errors import require_known
from ..exact_forms import exact_forms
from ..graphs import keeping_origins
from . import Phase, Transform
from .fold_constants import store_constants


def rewrite_ops(model: GraphModule, ops: list[str]) -> None:
    """Puts its exact form in place of each node of these ATen operators."""
    # The form of a recurrent layer has stacks and unbinds, which may be named too.
    for late in (False, True):
        for node in list(model.graph.nodes):
            name = name_of(node)
            if name in ops and late == (name in ("stack", "unbind")) and not has_side_effect(node):
                with torch.backends.mkldnn.flags(enabled=False), keeping_origins():
                    replace(node, exact_forms()[name])
    # Weights with a scale for each channel do not lower behind a transpose, and a layer norm's
    # must be stored to be quantized.
    if {"addmm", "group_norm", "instance_norm"} & set(ops):
        store_constants(model)
    model.recompile()


def name_of(node: Node) -> str:
    """An operator has one name, whether or not it works in place."""
    return str(getattr(node.target, "_opname", "")).removesuffix("_")


def has_side_effect(node: Any) -> bool:
    """Whether it changes in place a tensor that something else may read."""
    if not node.target._schema.is_mutable:
        return False
    while len((node := node.args[0]).users) == 1 and node.op == "call_function":
        returned = getattr(getattr(node.target, "_schema", None), "returns", [])
        if returned and not returned[0].alias_info:
            return False
    return True


def replace(node: Node, function: Callable[..., Any]) -> None:
    """Traces `function` with the arguments of `node`, and puts its operators in its place."""
    sources, graph = node.all_input_nodes, node.graph

    def call(*values: torch.Tensor) -> Any:
        given = dict(zip(sources, values, strict=True))
        args, kwargs = pytree.tree_map_only(Node, given.get, (node.args, node.kwargs))
        return pytree.tree_leaves(function(*args, **kwargs))

    values = [source.meta["val"] for source in sources]
    examples = [torch.zeros(value.shape, dtype=value.dtype) for value in values]
    traced = make_fx(call, tracing_mode="fake", pre_dispatch=True)(*examples).graph
    traced.eliminate_dead_code()
    copies = dict(zip(traced.find_nodes(op="placeholder"), sources, strict=True))
    with graph.inserting_before(node):
        results: Any = graph.graph_copy(traced, copies)
    for new in set(copies.values()) - set(sources):
        new.meta["source_fn_stack"] = [(new.name, new.target)]
        new.meta["val"] = pytree.tree_map_only(
            torch.Tensor,
            lambda t: values[0].new_empty(t.shape, dtype=t.dtype),
            new.meta["val"],
        )
    for user in list(node.users):
        if user.target is operator.getitem:
            user.replace_all_uses_with(results[user.args[1]])
            user.meta.pop("custom", None)
            graph.erase_node(user)
    node.replace_all_uses_with(results[0])
    graph.erase_node(node)


def check(models: list[GraphModule], ops: list[str]) -> None:
    nodes = (node for model in models for node in model.graph.nodes if node.op == "call_function")
    present = [name_of(node) for node in nodes if hasattr(node.target, "_opname")]
    if {"lstm", "gru", "rnn_tanh", "rnn_relu"} & set(ops):
        present += ["stack", "unbind"]
    for op in ops:
        require_known(op, exact_forms(), f"There is no exact rewrite of '{op}'.")
        require_known(op, present, f"Cannot rewrite '{op}', which the model does not run.")


TRANSFORM = Transform({Phase.EXPORTED: rewrite_ops}, check=check)
