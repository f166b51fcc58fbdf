"""`unsignedCodes`: stores 16-bit codes in the type that QNN reads."""

import torch
from torch.fx import GraphModule

from . import Phase, Transform


def use_unsigned_codes(converted: GraphModule) -> None:
    """PyTorch keeps 16-bit codes in int32, but QNN reads those that the CPU wrote as uint16."""
    for node in converted.graph.nodes:
        coded = "quantize_per_tensor" in str(node.target) and node.args[0].op != "get_attr"
        if coded and node.args[3:6] == (0, 65535, torch.int32):
            node.update_arg(5, torch.uint16)
    converted.recompile()


TRANSFORM = Transform({Phase.CONVERTED: use_unsigned_codes})
