"""The parts of a recipe that ExecuTorch lacks. Exported scripts carry copies of these functions."""

import operator
import re
from collections.abc import Callable
from typing import Any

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


def observer_at(prepared: GraphModule, node: Node) -> Any:
    """In a model that is prepared for training, a fake quantizer holds it."""
    module = prepared.get_submodule(str(node.target))
    return getattr(module, "activation_post_process", module)


def add_headroom(prepared: GraphModule, factor: float) -> None:
    """Widens the range that each observer of 16-bit activations has found."""
    nodes = prepared.graph.find_nodes(op="call_module")
    found = {observer_at(prepared, n) for n in nodes if n.args[0].op != "get_attr"}
    for observer in found:
        if hasattr(observer, "max_val") and observer.quant_max - observer.quant_min > 255:
            # Not in place: the observers of a concat's inputs hold the same tensors.
            observer.min_val, observer.max_val = (
                observer.min_val * factor,
                observer.max_val * factor,
            )


def fit_biases(prepared: GraphModule) -> None:
    """Widens scales until the codes of every bias are within 2^30."""
    # A bias with a scale of its own would have its largest value on the code 2^31, which wraps.
    for own in {observer_at(prepared, n) for n in prepared.graph.find_nodes(op="call_module")}:
        if hasattr(own, "max_val") and own.quant_max == 2**31 - 1:
            own.min_val, own.max_val = own.min_val * 2, own.max_val * 2
    # Another has the scale of its layer's input times that of the weights, which can be widened.
    for node in prepared.graph.nodes:
        observed = [one for one in node.args[:3] if getattr(one, "op", "") == "call_module"]
        weighted = re.match(r"aten\.(conv|linear)", str(node.target)) and len(observed) == 3
        if weighted and observed[2].args[0].op == "get_attr":
            inputs, weights, _ = (observer_at(prepared, one) for one in observed)
            bias = operator.attrgetter(observed[2].args[0].target)(prepared).detach().abs()
            # All channels may share one scale, as the groups of a transposed convolution do.
            bias = bias.reshape(weights.max_val.numel(), -1).amax(1).reshape(weights.max_val.shape)
            top = (weights.quant_max - weights.quant_min) / 2
            needed = bias / inputs.calculate_qparams()[0][0] / 2**30 * top
            weights.max_val.copy_(torch.maximum(weights.max_val, needed))


def use_unsigned_codes(converted: GraphModule) -> None:
    """PyTorch keeps 16-bit codes in int32, but QNN reads those that the CPU wrote as uint16."""
    for node in converted.graph.nodes:
        coded = "quantize_per_tensor" in str(node.target) and node.args[0].op != "get_attr"
        if coded and node.args[3:6] == (0, 65535, torch.int32):
            node.update_arg(5, torch.uint16)
    converted.recompile()
