"""`rewriteOps`: replaces operators with simpler ones that give the same results."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from ..errors import require_known
from ..graphs import keeping_origins
from . import Phase, Transform
from .fold_constants import store_constants


def padded(x: torch.Tensor, pads: list[int], mode: str = "constant", value: Any = None) -> Any:
    """`pad` as a concatenation of slices."""
    if mode == "constant" or min(pads) < 0:
        return torch.ops.aten.pad.default(x, pads, mode, value)
    for axis, before, after in zip(itertools.count(-1, -1), pads[::2], pads[1::2]):
        last = x.shape[axis] - 1
        outside = [*range(-before, 0), *range(last + 1, last + 1 + after)]
        places = {
            "replicate": [min(max(i, 0), last) for i in outside],
            "circular": [i % (last + 1) for i in outside],
            "reflect": [last - abs(last - abs(i)) for i in outside],
        }[mode]
        rows = [torch.ops.aten.slice.Tensor(x, x.dim() + axis, i, i + 1) for i in places]
        x = torch.cat([*rows[:before], x, *rows[before:]], x.dim() + axis) if rows else x
    return x


def as_linear(bias: Any, x: Any, matrix: Any, beta: float = 1, alpha: float = 1) -> Any:
    """`addmm` as a linear, whose weights get the recipe's bits and not those of an activation."""
    if (beta, alpha) != (1, 1) or bias.shape != matrix.shape[1:]:
        return torch.addmm(bias, x, matrix, beta=beta, alpha=alpha)
    return torch.nn.functional.linear(x, matrix.transpose(0, 1), bias)


def exact_forms() -> dict[str, Callable[..., Any]]:
    """For each operator that can be rewritten, a function that computes it with simpler ones."""
    recurrent = {
        name: torch._decomp.decomposition_table[getattr(torch.ops.aten, name).input]
        for name in ("lstm", "gru", "rnn_tanh", "rnn_relu")
    }
    return recurrent | {
        "addmm": as_linear,
        "pad": padded,
        "stack": lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
    }


def rewrite_ops(model: GraphModule, ops: list[str]) -> None:
    """Puts its exact form in place of each node of these ATen operators."""
    for node in list(model.graph.nodes):
        name = getattr(node.target, "_opname", "")
        if name in ops:
            with torch.backends.mkldnn.flags(enabled=False), keeping_origins():
                replace(node, exact_forms()[name])
    if "addmm" in ops:  # Weights with a scale for each channel do not lower behind a transpose.
        store_constants(model)
    model.recompile()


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
    present = [getattr(node.target, "_opname", node.target.__name__) for node in nodes]
    for op in ops:
        require_known(op, exact_forms(), f"There is no exact rewrite of '{op}'.")
        require_known(op, present, f"Cannot rewrite '{op}', which the model does not run.")


TRANSFORM = Transform({Phase.EXPORTED: rewrite_ops}, check=check)
