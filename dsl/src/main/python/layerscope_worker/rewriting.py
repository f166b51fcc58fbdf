"""Changes to the exported graph that keep its results. Scripts carry copies of these functions."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from executorch.backends.transforms.decompose_sdpa import DecomposeScaledDotProductAttention
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree


@contextlib.contextmanager
def keeping_origins() -> Iterator[None]:
    """Gives an operator's module and labels to the nodes that a pass puts in its place."""
    erase = torch.fx.Graph.erase_node

    def new_ones(node: Node, side: str) -> Iterator[Node]:
        while (node := getattr(node, side)).op == "get_attr" or is_new(node):
            if is_new(node):
                yield node

    def is_new(node: Node) -> bool:
        return node.op == "call_function" and not node.meta.get("custom")

    def erasing(graph: torch.fx.Graph, node: Node) -> None:
        if node.op == "call_function" and node.meta.get("custom"):
            for new in list(new_ones(node, "prev")) or list(new_ones(node, "next")):
                new.meta["custom"] = dict(node.meta["custom"])
                new.meta["nn_module_stack"] = node.meta.get("nn_module_stack") or {}
        erase(graph, node)

    with mock.patch.object(torch.fx.Graph, "erase_node", erasing):
        yield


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


def exact_forms() -> dict[str, Callable[..., Any]]:
    """For each operator that can be rewritten, a function that computes it with simpler ones."""
    recurrent = {
        name: torch._decomp.decomposition_table[getattr(torch.ops.aten, name).input]
        for name in ("lstm", "gru", "rnn_tanh", "rnn_relu")
    }
    return recurrent | {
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


def separate_biases(model: GraphModule) -> None:
    """Gives each call of a convolution or a linear its own bias, whose scale follows its input."""
    taken = set()
    for node in model.graph.nodes:
        weighted = getattr(node.target, "_opname", "").startswith(("conv", "linear"))
        bias = node.args[2] if weighted and len(node.args) > 2 else None
        if isinstance(bias, Node) and bias.op == "get_attr":
            if bias.target in taken:
                name = f"bias_of_{node.name}"
                value = operator.attrgetter(str(bias.target))(model).detach().clone()
                model.register_parameter(name, torch.nn.Parameter(value))
                with model.graph.inserting_before(node):
                    node.update_arg(2, model.graph.get_attr(name))
                node.args[2].meta["val"] = bias.meta["val"]
            taken.add(bias.target)
    model.recompile()
