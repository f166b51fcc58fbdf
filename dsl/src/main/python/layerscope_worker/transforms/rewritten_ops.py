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


def in_groups(x: Any, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    """`group_norm` as a layer norm over each group, and then each channel's scale and shift."""
    rows = x.reshape(x.shape[0], groups, -1)
    ones, zeros = torch.ones(rows.shape[-1]), torch.zeros(rows.shape[-1])
    x = torch.nn.functional.layer_norm(rows, rows.shape[-1:], ones, zeros, eps).reshape(x.shape)
    shape = [-1] + [1] * (x.dim() - 2)
    x = x if weight is None else x * weight.reshape(shape)
    return x if bias is None else x + bias.reshape(shape)


def by_instance(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *rest: Any) -> Any:
    """`instance_norm` as a group norm, or as a batch norm if it uses stored statistics."""
    of_input, momentum, eps = rest[:3]
    if of_input:
        return in_groups(x, x.shape[1], weight, bias, eps)
    return torch.nn.functional.batch_norm(x, mean, variance, weight, bias, False, momentum, eps)


def exponential_linear(x: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    below = torch.exp(torch.clamp(x, max=0) * float(input_scale)) - 1.0
    return (torch.relu(x) + below * float(alpha)) * float(scale)


def repeated(x: Any, counts: list[int]) -> Any:
    """`repeat` as a concatenation along each axis."""
    x = x.reshape([1] * (len(counts) - x.dim()) + list(x.shape))
    for axis, count in enumerate(counts):
        x = torch.cat([x] * count, axis) if count > 1 else x
    return x


def expanded(x: Any, sizes: list[int]) -> Any:
    own = [1] * (len(sizes) - x.dim()) + list(x.shape)
    return repeated(
        x, [max(new, 1) if old == 1 else 1 for old, new in zip(own, sizes, strict=True)]
    )


def shuffled(x: Any, groups: int) -> Any:
    return x.reshape(x.shape[0], groups, x.shape[1] // groups, -1).transpose(1, 2).reshape(x.shape)


def vector_norm(x: Any, order: float = 2, dim: Any = None, keepdim: bool = False) -> Any:
    axes = list(range(x.dim())) if dim is None else dim
    if order == 2:
        return torch.sqrt(torch.sum(x * x, axes, keepdim))
    if order == 1:
        return torch.sum(torch.maximum(x, x * -1), axes, keepdim)
    return torch.ops.aten.linalg_vector_norm.default(x, order, dim, keepdim)


def exact_forms() -> dict[str, Callable[..., Any]]:
    """For each operator that can be rewritten, a function that computes it with simpler ones."""
    recurrent = {
        name: torch._decomp.decomposition_table[getattr(torch.ops.aten, name).input]
        for name in ("lstm", "gru", "rnn_tanh", "rnn_relu")
    }
    return recurrent | {
        "abs": lambda x: torch.maximum(x, x * -1),
        "addmm": as_linear,
        "channel_shuffle": shuffled,
        "elu": exponential_linear,
        "expand": expanded,
        "expand_as": lambda x, like: expanded(x, like.shape),
        "group_norm": lambda *args: in_groups(*args[:5]),
        "instance_norm": by_instance,
        "linalg_vector_norm": vector_norm,
        "neg": lambda x: x * -1,
        "pad": padded,
        "repeat": repeated,
        "rsqrt": lambda x: torch.reciprocal(torch.sqrt(x)),
        "stack": lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
        "unbind": lambda x, dim=0: [x.select(dim, i) for i in range(x.shape[dim])],
    }


def rewrite_ops(model: GraphModule, ops: list[str]) -> None:
    """Puts its exact form in place of each node of these ATen operators."""
    # The form of a recurrent layer has stacks and unbinds, which may be named too.
    for late in (False, True):
        for node in list(model.graph.nodes):
            name = getattr(node.target, "_opname", "")
            if name in ops and late == (name in ("stack", "unbind")):
                with torch.backends.mkldnn.flags(enabled=False), keeping_origins():
                    replace(node, exact_forms()[name])
    # Weights with a scale for each channel do not lower behind a transpose, and a layer norm's
    # must be stored to be quantized.
    if {"addmm", "group_norm", "instance_norm"} & set(ops):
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
    if {"lstm", "gru", "rnn_tanh", "rnn_relu"} & set(ops):
        present += ["stack", "unbind"]
    for op in ops:
        require_known(op, exact_forms(), f"There is no exact rewrite of '{op}'.")
        require_known(op, present, f"Cannot rewrite '{op}', which the model does not run.")


TRANSFORM = Transform({Phase.EXPORTED: rewrite_ops}, check=check)
