"""`rotate`: turns the residual stream, so that a massive value is spread over all its channels.

A norm without scales commutes with a rotation, so the float model stays the same (Ashkboos et al.,
2024). This rotation leaves the mean of the channels as it is, and so also suits a layer norm.
"""

import dataclasses
import math
import operator
import re
from typing import Any

import torch
from executorch.backends.qualcomm._passes import RecomposeRmsNorm
from torch.fx import GraphModule, Node

from ..errors import Refusal
from ..graphs import operator_of
from . import Phase, Transform


@dataclasses.dataclass
class Stream:
    """The layers that add to one residual stream, and its norms with the linears behind them."""

    writers: list[Node]
    readers: dict[Node, list[Node]]


def rotate(model: GraphModule) -> None:
    for stream in streams(model):
        turn = rotation(next(iter(stream.readers)).meta["val"].shape[-1])
        for node in stream.writers:
            if operator_of(node) == "embedding":
                set_constant(node, 0, constant(node, 0) @ turn)
                continue
            set_constant(node, 1, turn.T @ constant(node, 1))
            if (bias := constant(node, 2)) is not None:
                set_constant(node, 2, bias @ turn)
        for norm, linears in stream.readers.items():
            fold_norm(norm, linears, turn)
    model.recompile()


def fold_norm(norm: Node, linears: list[Node], turn: torch.Tensor) -> None:
    """Moves a norm's scales and shifts into the linears that read it, and turns those back."""
    scales = constant(norm, 2)
    shifts = constant(norm, 3) if operator_of(norm) == "layer_norm" else None
    for linear in linears:
        weights, bias = constant(linear, 1), constant(linear, 2)
        if shifts is not None:
            set_constant(linear, 2, weights @ shifts + (0 if bias is None else bias))
        set_constant(linear, 1, weights @ (turn if scales is None else scales[:, None] * turn))
    if scales is not None:
        set_constant(norm, 2, torch.ones_like(scales))
    if shifts is not None:
        set_constant(norm, 3, torch.zeros_like(shifts))


def rotation(width: int) -> torch.Tensor:
    """An orthogonal matrix with no large element, which takes a row of ones to itself."""
    places = torch.arange(width, dtype=torch.float64)
    angles = places[:, None] * places % width * (2 * math.pi / width)
    signs = torch.randint(2, (2, width), generator=torch.Generator().manual_seed(0)) * 2 - 1
    hartley = signs[0, :, None] * (angles.cos() + angles.sin()) * signs[1] / math.sqrt(width)
    normal = torch.nn.functional.normalize(hartley.sum(0) - 1, dim=0)
    return (hartley - 2 * torch.outer(hartley @ normal, normal)).float()


def streams(model: GraphModule) -> list[Stream]:
    """Those that only embeddings and linears write, and that only linears read, behind norms."""
    for node in list(model.graph.nodes):
        if operator_of(node) == "_assert_tensor_metadata":
            model.graph.erase_node(node)
    RecomposeRmsNorm(quantization_capture=True)(model)
    seen: set[Node] = set()
    found = []
    for norm in filter(is_norm, model.graph.nodes):
        if norm.args[0] not in seen:
            members = connected(norm.args[0])
            seen.update(members)
            users = [user for node in members for user in used_by(node) if user not in members]
            readers = {user: readers_behind(user) for user in users}
            writers = [node for node in members if not carried(node)]
            if (
                all(map(is_norm, readers))
                and all(is_weighted(one, "linear") for own in readers.values() for one in own)
                and all(is_weighted(node, "linear", "embedding") for node in writers)
            ):
                found.append(Stream(writers, readers))
    return found


def connected(start: Node) -> dict[Node, None]:
    members, pending = {start: None}, [start]
    for node in pending:
        for other in [*carried(node), *(user for user in node.users if node in carried(user))]:
            if other not in members:
                members[other] = None
                pending.append(other)
    return members


def carried(node: Node) -> list[Any]:
    """The inputs whose channels a node only adds up, scales alike or passes on."""
    op, inputs = operator_of(node), node.all_input_nodes
    passes = "to|type_as|clone|contiguous|alias|detach|dropout|view|reshape|(un)?squeeze|slice"
    widths = {one.meta["val"].shape[-1:] for one in [node, *inputs[:1]] if op and is_tensor(one)}
    if len(widths) != 1:
        return []
    if op == "add" and len(inputs) == 2:
        return inputs
    if op in ("mul", "div") and node.args[0] in inputs and len(inputs) == 1:
        return inputs if isinstance(node.args[1], int | float) else []
    return inputs[:1] if re.fullmatch(passes, op) else []


def is_tensor(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor)


def used_by(node: Node) -> list[Node]:
    return [user for user in node.users if user.users or user.op == "output"]


def readers_behind(node: Node) -> list[Node]:
    found = []
    for user in used_by(node):
        found += readers_behind(user) if carried(user) == [node] else [user]
    return found


def is_norm(node: Node) -> bool:
    return (
        operator_of(node) in ("rms_norm", "layer_norm")
        and len(node.args[1]) == 1  # type: ignore[arg-type]
        and all(one.op == "get_attr" for one in node.all_input_nodes[1:])
    )


def is_weighted(node: Node, *ops: str) -> bool:
    """Whether it is one of these operators, with its weights stored in the model."""
    weights = node.args[:1] if operator_of(node) == "embedding" else node.args[1:3]
    return operator_of(node) in ops and all(
        one is None or getattr(one, "op", "") == "get_attr" for one in weights
    )


def constant(node: Node, slot: int) -> Any:
    source: Any = node.args[slot] if slot < len(node.args) else None
    return source and operator.attrgetter(source.target)(node.graph.owning_module).detach()


def set_constant(node: Node, slot: int, value: torch.Tensor) -> None:
    """Gives a node a constant of its own, since others may share the one that it had."""
    model: Any = node.graph.owning_module
    old, name = node.args[slot : slot + 1], f"rotated_{node.name}_{slot}"
    model.register_buffer(name, value.contiguous())
    with node.graph.inserting_before(node):
        stored = node.graph.get_attr(name)
    stored.meta["val"] = node.meta["val"].new_empty(value.shape)
    node.args = (*node.args[:slot], stored, *node.args[slot + 1 :])
    for unused in (one for one in old if isinstance(one, Node) and not one.users):
        node.graph.erase_node(unused)
        if not node.graph.find_nodes(op="get_attr", target=unused.target):
            owner, _, attribute = str(unused.target).rpartition(".")
            delattr(model.get_submodule(owner), attribute)


def check(models: list[GraphModule], _: Any) -> None:
    if not any(map(streams, models)):
        raise Refusal(
            "rotate() finds no residual stream to turn. It needs one that only embeddings and "
            "linears add to, and that only linears read, each behind a norm. Leave it out."
        )


TRANSFORM = Transform({Phase.EXPORTED: rotate}, check=check)
