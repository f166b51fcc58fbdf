"""Sees each convolution and linear as a product of matrices. Scripts carry copies of this."""

import dataclasses
import math
import re
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .observed import constant_observers, value_of


@dataclasses.dataclass(frozen=True)
class Weighted:
    """A convolution, a linear, or a product with a constant matrix."""

    node: Node
    weights: Node  # their observer
    bias: Node | None  # its observer
    shape: torch.Size  # of the weights

    @property
    def source(self) -> Node:
        """Its input, or the observer of that."""
        return self.node.all_input_nodes[0]

    def arguments(self) -> dict[str, Any]:
        names = [argument.name for argument in self.node.target._schema.arguments]  # type: ignore[union-attr]
        return dict(zip(names, self.node.args, strict=False)) | dict(self.node.kwargs)

    def is_transposed(self) -> bool:
        """Whether the weights have the input's channels on their first axis."""
        by_name = re.match(r"aten\.(conv_transpose|mm|matmul)", str(self.node.target))
        return bool(by_name or self.arguments().get("transposed"))

    def channel_axis(self) -> int:
        """That of the input and of the result, counted from the end."""
        return 1 - len(self.shape)

    def filters(self, tensor: torch.Tensor) -> torch.Tensor:
        """A view of what is shaped like the weights: group, output, input, kernel position."""
        groups = self.arguments().get("groups", 1)
        grouped = tensor.reshape(groups, -1, self.shape[1], math.prod(self.shape[2:]))
        return grouped.transpose(1, 2) if self.is_transposed() else grouped

    def matrices(self, tensor: torch.Tensor) -> torch.Tensor:
        """For each group, a matrix with a row for each output channel."""
        return self.filters(tensor).flatten(2)

    def columns(self, operand: torch.Tensor) -> torch.Tensor:
        """For each group, the matrix that `matrices` is multiplied with: a column a position."""
        kernel = self.shape[2:]
        if not kernel:
            return operand.reshape(1, -1, operand.shape[-1]).mT
        # A convolution with one-hot kernels gathers them, whatever the stride and the padding.
        size, groups = math.prod(kernel), self.arguments().get("groups", 1)
        one_hot = torch.eye(size).reshape(
            *((1, size) if self.is_transposed() else (size, 1)), *kernel
        )
        planes = operand.reshape(-1, 1, *operand.shape[-len(kernel) :])
        given = {"input": planes, "weight": one_hot, "bias": None, "groups": 1}
        gathered = self.node.target(**self.arguments() | given).flatten(2)  # type: ignore[operator]
        rows = operand.shape[self.channel_axis()] // groups * size
        by_sample: torch.Tensor = gathered.reshape(-1, groups, rows, gathered.shape[-1])
        return by_sample.permute(1, 2, 0, 3).flatten(2)


def weighted_layers(prepared: GraphModule) -> list[Weighted]:
    """Those that read a variable input and quantized weights, in the graph's order."""
    constants, found = constant_observers(prepared), []
    for node in prepared.graph.nodes:
        op = re.match(
            r"aten\.(conv(_transpose)?\dd|convolution|linear|mm|matmul)\.", str(node.target)
        )
        if op and node.args[1] in constants and node.args[0] not in constants:
            shape = value_of(node.args[1]).shape
            bias = node.args[2] if len(node.args) > 2 and node.args[2] in constants else None
            if len(shape) == 2 or op[1].startswith("conv"):
                found.append(Weighted(node, node.args[1], bias, shape))
    return found
