"""`fitBiases`: chooses scales under which no bias overflows."""

import operator
import re

import torch
from torch.fx import GraphModule, Node

from ..graphs import observer_at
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
            if hasattr(weights, "num_steps"):  # The bias has a fraction of a block's scale.
                bias = (bias * weights.num_steps).reshape(-1, *[1] * (weights.max_val.dim() - 1))
            else:  # All channels may share one scale, as the groups of a transposed convolution do.
                bias = bias.reshape(weights.max_val.numel(), -1).amax(1).view_as(weights.max_val)
            top = (weights.quant_max - weights.quant_min) / 2
            needed = bias / inputs.calculate_qparams()[0][0] / 2**30 * top
            widened = torch.maximum(weights.max_val, needed)
            del weights.max_val  # A block's is no buffer, and would not be kept.
            weights.register_buffer("max_val", widened)


TRANSFORM = Transform({Phase.EXPORTED: separate_biases, Phase.CALIBRATED: fit_biases})
