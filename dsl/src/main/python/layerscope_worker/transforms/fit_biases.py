"""`fitBiases`: chooses scales under which no bias overflows and no multiplier underflows."""

import operator
import re
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..graphs import is_observer, observer_at
from . import Phase, Transform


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


def fit_biases(prepared: GraphModule) -> None:
    """Widens scales until the codes of every bias are within 2^30, and HTP can requantize."""
    # A bias with a scale of its own would have its largest value on the code 2^31, which wraps.
    for own in {observer_at(prepared, n) for n in prepared.graph.find_nodes(op="call_module")}:
        if hasattr(own, "max_val") and own.quant_max == 2**31 - 1:
            own.min_val, own.max_val = own.min_val * 2, own.max_val * 2
    # Another has the scale of its layer's input times that of the weights, which can be widened.
    for node in prepared.graph.nodes:
        weighted = re.match(r"aten\.(conv|linear)", str(node.target))
        if weighted and all(map(is_observer, node.args[:2])):
            inputs, weights = (observer_at(prepared, one) for one in node.args[:2])
            products = least_products(prepared, node, inputs, weights)
            # With blocks, the scale of a channel is a fraction of its largest block's.
            products *= getattr(weights, "num_steps", 1)
            top = (weights.quant_max - weights.quant_min) / 2
            needed = products / inputs.calculate_qparams()[0][0] * top
            widened = torch.maximum(weights.max_val, needed)
            del weights.max_val  # A block's is no buffer, and would not be kept.
            weights.register_buffer("max_val", widened)


def least_products(prepared: GraphModule, node: Node, inputs: Any, weights: Any) -> torch.Tensor:
    """The least that the input's scale times the weights' may be, for each scale of the weights."""
    least = torch.zeros_like(weights.max_val)
    bias: Any = node.args[2] if len(node.args) > 2 else None
    if is_observer(bias) and bias.args[0].op == "get_attr":
        sizes = operator.attrgetter(bias.args[0].target)(prepared).detach().abs()
        if hasattr(weights, "num_steps"):
            least = sizes.reshape(-1, *[1] * (least.dim() - 1)) / 2**30
        else:  # All channels may share one scale, as the groups of a transposed convolution do.
            least = sizes.reshape(least.numel(), -1).amax(1).view_as(least) / 2**30
    # At 16 bits, HTP fails if that product is under 2^-24 of the result's scale, or under 2^-32
    # with 16-bit weights. This is four times as much.
    if inputs.quant_max > 255:
        for result in filter(is_observer, node.users):
            scale = observer_at(prepared, result).calculate_qparams()[0].max()
            least = least.maximum(scale * 2.0 ** (-30 if weights.quant_max > 255 else -22))
    return least


TRANSFORM = Transform({Phase.EXPORTED: separate_biases, Phase.CALIBRATED: fit_biases})
