"""Refuses a model that no recipe can bring onto an NPU, and names the operator at fault."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, free_unbacked_symbols
from torch.utils import _pytree as pytree

from .. import upstream
from ..errors import Refusal
from ..model import origins
from ..model.methods import Methods
from ..tensor_files import Stored


def tensors(value: Any) -> Iterable[torch.Tensor]:
    return (leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor))


def check_graph(program: ExportedProgram) -> None:
    inputs = set(program.graph_signature.user_inputs)
    computed: set[Node] = set()
    for node in program.graph.nodes:
        if node.name in inputs or not computed.isdisjoint(node.all_input_nodes):
            computed.add(node)
        for tensor in tensors(node.meta.get("val") if node in computed and node.users else None):
            if node.op == "placeholder":
                check_input(node, tensor)
            elif free_unbacked_symbols(tensor.shape):
                raise Refusal(
                    f"A shape depends on the data, at {origins.place(node)}. An NPU needs fixed "
                    "shapes. Use torch.where or topk there, or do that step outside the model."
                )
            elif tensor.is_complex():
                raise Refusal(
                    f"The model computes complex numbers, at {origins.place(node)}, and QNN has "
                    "none. Keep the real and the imaginary parts in real tensors (a Fourier "
                    "transform is a convolution), or do that step outside the model."
                )


def check_export_error(error: Exception) -> None:
    if isinstance(error, GuardOnDataDependentSymNode):
        frames = [
            f for f in traceback.extract_tb(error.__traceback__) if origins.is_model(f.filename)
        ]
        line = "".join(f", at {Path(f.filename).name}:{f.lineno}: {f.line}" for f in frames[-1:])
        raise Refusal(
            f"A branch or a shape depends on the data{line}\nAn NPU runs one fixed graph. Use "
            "torch.where or topk there, or do that step outside the model."
        ) from error


def check_input(node: Node, tensor: torch.Tensor) -> None:
    if tensor.is_complex():
        raise Refusal(
            f"The input '{node.name}' holds complex numbers, and QNN has none. "
            "Pass its real and its imaginary part."
        )
    joined = all(upstream.operator_name(user).startswith("aten.cat.") for user in node.users)
    if 0 in tensor.shape and not joined:
        raise Refusal(
            f"The input '{node.name}' is empty: its shape is {list(tensor.shape)}. "
            "QNN takes no empty tensor. Give samples that hold values."
        )


def check_for_nan(
    methods: Methods, models: Mapping[str, GraphModule], samples: Sequence[Sequence[Stored]]
) -> None:
    """Names the first operator of the float model that gives NaN on a calibration sample."""

    class Checking(Interpreter):
        def run_node(self, n: Node) -> Any:
            result = super().run_node(n)
            if "empty" in upstream.operator_name(n):
                result.zero_()
            if n.op == "call_function" and any(t.isnan().any() for t in tensors(result)):
                found.append(n)
            return result

    found: list[Node] = []
    for index, sample in enumerate(samples):
        methods.run({name: Interpreted(Checking(m)) for name, m in models.items()}, sample)
        if found:
            raise Refusal(
                f"The float model gives NaN on calibration sample {index}, first at "
                f"{origins.place(found[0])}. No recipe helps: mend the model, or that sample."
            )


class Interpreted(torch.nn.Module):
    """A graph module that runs through an interpreter, and has the same buffers."""

    def __init__(self, interpreter: Interpreter) -> None:
        super().__init__()
        self.interpreter = interpreter
        self.named_buffers = interpreter.module.named_buffers  # type: ignore[method-assign]

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.interpreter.run(*inputs, enable_io_processing=False)
