"""Finds where a factor for each channel passes unchanged from one layer to the next ones.

Scripts carry copies of this.
"""

import dataclasses
import math
from typing import Any

from torch.fx import GraphModule, Node

from .graphs import is_observer, operator_of
from .observed import constant_observers, value_of
from .weighted import Weighted, weighted_layers


@dataclasses.dataclass
class ChannelPath:
    """From a layer whose constants scale its channels to the layers that alone read them."""

    constants: list[Node]  # the observers of its weights and its bias, with channels on axis 0
    activations: dict[Node, int]  # the observers on the way, each with its axis of channels
    readers: list[Weighted]


def channel_paths(prepared: GraphModule) -> list[ChannelPath]:
    constants = {node for node in constant_observers(prepared) if len(node.users) == 1}
    layers = {one.node: one for one in weighted_layers(prepared) if one.weights in constants}
    paths = []
    for node in prepared.graph.nodes:
        scaling, axis = scaling_constants(node, layers, constants)
        path = ChannelPath(scaling, {}, [])
        if scaling and constants.issuperset(scaling) and follow(node, axis, layers, path):
            sources = [reader.source for reader in path.readers]
            if sources and all(map(is_observer, sources)):
                paths.append(path)
    return paths


def shape_of(node: Any) -> Any:
    """Empty if the node is no tensor."""
    while is_observer(node):
        node = node.args[0]
    return getattr(node.meta.get("val"), "shape", ())


def scaling_constants(
    node: Node, layers: dict[Node, Weighted], constants: set[Node]
) -> tuple[list[Any], int]:
    """The constants whose rows scale a node's channels, and those channels' axis from the end."""
    found: list[Any] = []
    if node in layers and not layers[node].is_transposed():
        return [one for one in node.args[1:3] if one is not None], layers[node].channel_axis()
    if operator_of(node) == "group_norm" and len(node.args) > 2 and node.args[2] is not None:
        return [one for one in node.args[2:4] if one is not None], 1 - len(shape_of(node))
    if operator_of(node) in ("layer_norm", "rms_norm") and len(node.args) > 2 and node.args[2]:
        found = [one for one in node.args[2:4] if isinstance(one, Node)]
    elif operator_of(node) == "mul":  # as in a norm that is written out
        found = [one for one in node.all_input_nodes if one in constants][:1]
    fits = all(one in constants and value_of(one).shape == shape_of(node)[-1:] for one in found)
    return found if fits else [], -1


def follow(node: Node, axis: int, layers: dict[Node, Weighted], path: ChannelPath) -> bool:
    """Adds all that reads a node to the path. False if something there would change."""
    for user in node.users:
        if user in layers and user.args[0] is node and layers[user].channel_axis() == axis:
            path.readers.append(layers[user])
            continue
        if operator_of(user) in ("sym_size", "_assert_tensor_metadata"):
            continue
        after = axis if is_observer(user) else axis_after(user, node, axis)
        # Two branches of the path that meet in a product would have the factor twice.
        if after is None or user in path.activations:
            return False
        if is_observer(user):
            path.activations[user] = axis
        if not follow(user, after, layers, path):
            return False
    return True


def axis_after(user: Any, source: Node, axis: int) -> int | None:
    """Where the channels are after an operator. None unless a positive factor passes it."""
    name, before, after = operator_of(user), shape_of(source), shape_of(user)
    writes_for_others = str(user.target).split(".")[1:2] == [f"{name}_"] and len(source.users) > 1
    if writes_for_others or user.args.count(source) != 1 or not after:
        return None
    if name == "mul":
        return axis if after[axis] == before[axis] else None
    if user.args[0] is not source:
        return None
    if name in ("relu", "leaky_relu", "prelu", "dropout", "clone", "contiguous", "to", "alias"):
        return axis
    if "_pool" in name and name[-2:] in ("1d", "2d", "3d"):
        return axis if axis < -int(name[-2]) else None
    if name == "pad":
        return axis if len(user.args[1]) < -2 * axis and not any(user.args[3:]) else None
    if name in ("permute", "transpose"):
        order = list(range(-len(before), 0))
        if name == "permute":
            order = [order[i] for i in user.args[1]]
        else:
            one, other = user.args[1:]
            order[one], order[other] = order[other], order[one]
        return order.index(axis) - len(order)
    if name in ("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"):
        for place in range(-len(after), 0):
            if after[place] == before[axis] and math.prod(after[place:]) == math.prod(
                before[axis:]
            ):
                return place
    return None
