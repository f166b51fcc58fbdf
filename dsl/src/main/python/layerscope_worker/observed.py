"""Reads and changes a model that has its observers. Scripts carry copies of these functions."""

import contextlib
import hashlib
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .graphs import is_observer, observer_at, variable_nodes


class FloatRun(torch.fx.Interpreter):
    """Runs the float model, and leaves the observers as they are. `see` may replace a result."""

    def __init__(self, prepared: GraphModule, see: Callable[[Node, Any], Any]) -> None:
        super().__init__(prepared)
        self.see = see

    def run_node(self, n: Node) -> Any:
        if not is_observer(n):
            result = super().run_node(n)
        elif is_tuned(n):
            result = untuned(n)
        else:
            result = self.env[n.all_input_nodes[0]]
        replaced = self.see(n, result)
        return result if replaced is None else replaced


def with_gradients(
    prepared: GraphModule, watched: set[Node], inputs: Any, chance: torch.Generator
) -> dict[Node, tuple[torch.Tensor, torch.Tensor | None]]:
    """Each value, with the gradient of a random sum of the outputs, where PyTorch has one."""
    values: dict[Node, torch.Tensor] = {}

    judged: dict[Node, Any] = dict.fromkeys(float_results(prepared.graph.output_node()))
    state = variable_nodes(prepared).intersection(prepared.graph.find_nodes(op="get_attr"))

    def keep(node: Node, value: Any) -> Any:
        if node in state:  # The model's own buffer must not become part of this calculation.
            return value.clone()
        if node in watched and value.is_floating_point() and value.numel():
            values[node] = value.clone().requires_grad_()
            value = values[node].clone()  # A later operator may work in place.
        if node in judged:
            judged[node] = value
        return value

    gradients: Any = []
    with torch.enable_grad():
        FloatRun(prepared, keep).run(*inputs)
        sums = [
            (one * torch.randn(one.shape, generator=chance)).sum() / one.detach().norm()
            for one in judged.values()
            if getattr(one, "requires_grad", False) and one.any()
        ]
        with contextlib.suppress(RuntimeError):
            gradients = torch.autograd.grad(sums, list(values.values()), allow_unused=True)
    gradients = gradients or [None] * len(values)
    return {n: (v.detach(), g) for (n, v), g in zip(values.items(), gradients, strict=True)}


def float_results(output: Node) -> list[Node]:
    """The float outputs and, for the others, the floats that they are computed from."""
    found, pending = [], list(output.all_input_nodes)
    for node in pending:
        value = (node.all_input_nodes[0] if is_observer(node) else node).meta.get("val")
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            found.append(node)
        else:
            pending += [one for one in node.all_input_nodes if one not in pending]
    return found


def observer_of(node: Node) -> Any:
    return observer_at(node.graph.owning_module, node)  # type: ignore[arg-type]


def constant_observers(prepared: GraphModule) -> set[Node]:
    """The observers of weights, of biases and of all else that depends on no input."""
    return set(prepared.graph.find_nodes(op="call_module")) - variable_nodes(prepared)


def value_of(node: Node) -> Any:
    """The value of a node that depends on no input."""
    if is_observer(node):
        return value_of(node.all_input_nodes[0])
    if node.op == "get_attr":
        return operator.attrgetter(str(node.target))(node.graph.owning_module).detach()
    args, kwargs = torch.fx.map_arg((node.args, node.kwargs), value_of)
    return node.target(*args, **kwargs)  # type: ignore[operator]


def is_tuned(node: Node) -> bool:
    return hasattr(node.graph.owning_module, f"tuned_{node.name}")


def untuned(node: Node) -> Any:
    """The constant of an observer as the float model has it."""
    prepared = node.graph.owning_module
    for version in ("equalized", "exported"):
        if hasattr(prepared, f"{version}_{node.name}"):
            return getattr(prepared, f"{version}_{node.name}")
    return value_of(node)


def digest_of(node: Node) -> bytes:
    """Tells an observer's constant, as the model was exported with it, from those of others."""
    value = getattr(node.graph.owning_module, f"exported_{node.name}", None)
    value = value_of(node) if value is None else value
    return hashlib.sha256(value.contiguous().numpy()).digest()


def replace_constant(node: Node, version: str, value: torch.Tensor) -> None:
    """Gives an observer another constant. It and the model's own stay as buffers, by version."""
    prepared: Any = node.graph.owning_module
    if not hasattr(prepared, f"exported_{node.name}"):
        prepared.register_buffer(f"exported_{node.name}", value_of(node))
    prepared.register_buffer(f"{version}_{node.name}", value.contiguous())
    with node.graph.inserting_before(node):
        stored = node.graph.get_attr(f"{version}_{node.name}")
    unused = node.all_input_nodes
    if "val" in unused[0].meta:
        stored.meta["val"] = unused[0].meta["val"].new_empty(value.shape)
    node.update_arg(0, stored)
    while unused:
        if not (old := unused.pop()).users and not old._erased:
            unused += old.all_input_nodes
            node.graph.erase_node(old)


def steps_of(observer: Any, shape: torch.Size) -> torch.Tensor:
    """The scale of each element of a tensor, which may have one, or one a channel or a block."""
    scales: torch.Tensor = observer.calculate_qparams()[0].float()
    if hasattr(observer, "num_steps"):
        scales = scales.reshape(shape[0], -1, *shape[2:])
        return scales.repeat_interleave(shape[1] // scales.shape[1], 1)
    sizes = [-1 if axis == getattr(observer, "ch_axis", 0) else 1 for axis in range(len(shape))]
    return scales.reshape(sizes).expand(shape)


def code_range(observer: Any) -> tuple[int, int]:
    """The lowest and the highest code, counted from the zero point."""
    zero = int(observer.calculate_qparams()[1].flatten()[0])
    return observer.quant_min - zero, observer.quant_max - zero


def rounded(observer: Any, tensor: torch.Tensor) -> torch.Tensor:
    steps = steps_of(observer, tensor.shape)
    return (tensor / steps).round_().clamp_(*code_range(observer)).mul_(steps)
