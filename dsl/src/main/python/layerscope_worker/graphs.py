"""Finds and marks nodes of an exported graph. Scripts carry copies of these functions."""

import contextlib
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
