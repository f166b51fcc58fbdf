"""Finds and marks nodes of an exported graph. Scripts carry copies of these functions."""

import contextlib
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.fx import GraphModule, Node


def paths_of(node: Node) -> list[str]:
    """The paths of the modules that a node lies in."""
    return [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]


def matches(pattern: str, path: str) -> bool:
    """Whether `path` is a module that `pattern` names, or lies in one. A * stands for one name."""
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", "[^.]+") + r"(\..*)?", path))


def is_in(node: Node, modules: list[str], nodes: list[str]) -> bool:
    """Whether an operator lies in one of these modules, or comes from one of these nodes."""
    inside = any(matches(pattern, path) for pattern in modules for path in paths_of(node))
    return (
        inside or node.name in nodes or node.meta.get("custom", {}).get("layerscope_aten") in nodes
    )


def select(model: GraphModule, modules: list[str], nodes: list[str]) -> Callable[[Node], bool]:
    """A test for the operators in these modules or of these names, and for what they turn into."""
    mark = f"selected {modules} {nodes}"
    for node in model.graph.nodes:
        if is_in(node, modules, nodes):
            node.meta["custom"] = node.meta.get("custom", {}) | {mark: True}
    return lambda node: mark in node.meta.get("custom", {})


def operator_of(node: Node) -> str:
    """The name of a node's ATen operator. One that works in place has that of its twin."""
    return str(getattr(node.target, "_opname", "")).rstrip("_")


def is_observer(node: Any) -> bool:
    return isinstance(node, Node) and node.op == "call_module"


def variable_nodes(model: GraphModule) -> set[Node]:
    """Those whose values depend on an input or on chance, or whose memory such a node writes."""

    def memory(node: Any) -> Any:
        returned = getattr(getattr(node.target, "_schema", None), "returns", [])
        passes_on = node.target is operator.getitem or is_observer(node)
        is_view = passes_on or any(one.alias_info for one in returned)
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
            if computed or node.op in ("placeholder", "output"):
                found.add(node)
            writes = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
            if writes and (computed or memory(node.args[0]).op == "get_attr"):
                found.add(memory(node.args[0]))
    return found


def observer_at(prepared: GraphModule, node: Node) -> Any:
    """In a model that is prepared for training, a fake quantizer holds it."""
    module = prepared.get_submodule(str(node.target))
    return getattr(module, "activation_post_process", module)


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
