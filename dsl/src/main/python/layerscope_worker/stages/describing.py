"""Writes graphs as plain data. What the data means is for Java to work out."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Node

from .. import tensor_files, upstream

Described = dict[str, Any]


def graph(program: ExportedProgram) -> list[Described]:
    return [describe(node) for node in program.graph.nodes]


def edge_graph(
    program: ExportedProgram,
    versions: dict[str, dict[str, torch.Tensor]],
    store: Callable[[Any], Any],
) -> list[Described]:
    """As `graph`, with the value of each constant and the float values of each quantized one."""
    signature = program.graph_signature
    keys = {
        **signature.inputs_to_parameters,
        **signature.inputs_to_buffers,
        **signature.inputs_to_lifted_tensor_constants,
    }
    state = program.state_dict | program.constants
    nodes = graph(program)
    mutated = nodes[-1]["buffers"] = upstream.mutated_buffers(program)
    for node, described in zip(program.graph.nodes, nodes, strict=True):
        if node.name in keys or node.op == "get_attr":
            described["kind"] = "constant"
            if keys.get(node.name) in mutated:
                described |= {"kind": "state", "buffer": keys[node.name]}
            if node.users or "buffer" in described:
                value = (
                    state[keys[node.name]]
                    if node.name in keys
                    else operator.attrgetter(str(node.target))(program.graph_module)
                )
                described["stored"] = store(value)
        if upstream.is_dequantize(node):
            key = keys.get(node.all_input_nodes[0].name, "")
            for version, floats in versions.items():
                weight = floats.get(key, floats.get(upstream.stamps(node).get("constant", "")))
                if weight is not None:
                    shaped = shape_like(weight, node.meta["val"].shape)
                    described[version] = store(shaped)
    return nodes


def shape_like(weight: torch.Tensor, shape: torch.Size) -> torch.Tensor:
    """Lowering reshapes or dilates some quantized kernels; the float kernel must follow."""
    if weight.numel() == shape.numel():
        return weight.reshape(shape)
    if weight.dim() < len(shape):
        weight = weight.unsqueeze(2)
    gaps = [
        max(1, (new - 1) // max(1, old - 1)) for old, new in zip(weight.shape, shape, strict=True)
    ]
    dilated = weight.new_zeros(shape)
    dilated[tuple(slice(None, None, gap) for gap in gaps)] = weight
    return dilated


def describe(node: Node) -> Described:
    inputs: list[str] = []
    value = node.meta.get("val")
    # Some of QNN's builders replace a tuple's recorded value by that of its first element.
    several = isinstance(value, tuple | list) or any(
        u.target is operator.getitem for u in node.users
    )
    return {
        "name": node.name,
        "kind": "item" if node.target is operator.getitem else node.op,
        "op": upstream.operator_name(node),
        "args": encode(node.args, inputs),
        "kwargs": {key: encode(argument, inputs) for key, argument in node.kwargs.items()},
        "inputs": inputs,
        "several": several,
        "type": tensor_files.type_of(value) if isinstance(value, torch.Tensor) else None,
        **upstream.annotations(node),
    }


def identify(node: Node) -> Described:
    """What names a node, even in a graph that a failed pass has left half changed."""
    return {"name": node.name, "op": upstream.operator_name(node), "stamps": upstream.stamps(node)}


def encode(argument: Any, inputs: list[str]) -> Any:
    """An argument as JSON. A tensor becomes its position in `inputs`. operators.decode inverts."""
    if isinstance(argument, Node):
        inputs.append(argument.name)
        return {"input": len(inputs) - 1}
    if isinstance(argument, tuple | list):
        return [encode(item, inputs) for item in argument]
    if isinstance(argument, float) and not math.isfinite(argument):
        return {"float": str(argument)}
    if isinstance(argument, torch.dtype | torch.layout | torch.memory_format):
        return {"torch": str(argument).removeprefix("torch.")}
    return str(argument) if isinstance(argument, torch.device) else argument
