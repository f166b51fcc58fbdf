"""Makes a model return chosen intermediate tensors, where they cannot be dumped."""

import operator

from torch.fx import GraphModule, Node

from .. import upstream


def tap(module: GraphModule, aten_nodes: list[str]) -> int:
    """Appends the results of those nodes of the exported model. Returns how many were new."""
    latest = {
        upstream.stamps(node).get("aten"): node
        for node in module.graph.nodes
        if node.op == "call_function" and not is_rounding(node)
    }
    results = [result for name in aten_nodes if name in latest for result in of(latest[name])]
    results = [node for node in results if holds_floats(node)]
    returned = module.graph.output_node().all_input_nodes
    new = [node for node in dict.fromkeys(map(rounded, results)) if node not in returned]
    upstream.add_outputs(module, new)
    return len(new)


def holds_floats(node: Node) -> bool:
    """QNN returns 32-bit indices in a tensor that it calls 64-bit."""
    return bool(node.meta["val"].is_floating_point())


def is_rounding(node: Node) -> bool:
    return upstream.is_quantize(node) or upstream.is_dequantize(node)


def of(node: Node) -> list[Node]:
    return [user for user in node.users if user.target is operator.getitem and user.users] or [node]


def rounded(node: Node) -> Node:
    """The node after its quantize and dequantize, if it has them."""
    pairs = (after for user in node.users if upstream.is_quantize(user) for after in user.users)
    return next(pairs, node)
