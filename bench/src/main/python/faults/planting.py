"""Makes ExecuTorch's op builders miscompile marked modules, so that the fault is in the program."""

from typing import Any

from executorch.backends.qualcomm.builders.node_visitor import NodeVisitor
from executorch.backends.qualcomm.builders.node_visitor_manager import _node_visitor_dict

# A marked module lies in one named like these.
WRONG_SCALE, WRONG_AXES = "wrong_scale_", "wrong_axes"


def mark(node: Any, prefix: str) -> str | None:
    """The rest of the name of the marked module that a node lies in."""
    path = (node.meta.get("custom") or {}).get("layerscope_module", "")
    return next((n.removeprefix(prefix) for n in path.split(".") if n.startswith(prefix)), None)


def install() -> None:
    if hasattr(NodeVisitor, "has_planted_faults"):
        return
    NodeVisitor.has_planted_faults = True
    permutes = _node_visitor_dict["aten.permute_copy.default"]
    encoding, transpose = NodeVisitor.get_quant_encoding_conf, permutes.define_node

    def with_wrong_scale(visitor: Any, node: Any, target: Any) -> Any:
        """The weights' codes stay as they are, and their scale grows by the mark's percentage."""
        percent = mark(target, WRONG_SCALE)
        if percent is None or node.op != "placeholder" or node.meta["val"].dim() == 0:
            return encoding(visitor, node, target)
        true = node.meta["quant_attrs"]
        key = "scales" if "scales" in true else "scale"
        node.meta["quant_attrs"] = true | {key: true[key] * (1 + int(percent) / 100)}
        try:
            return encoding(visitor, node, target)
        finally:
            node.meta["quant_attrs"] = true

    def with_wrong_axes(visitor: Any, node: Any, wrappers: Any) -> Any:
        """The last two axes of the result, which are equally long, change places."""
        true = node.args
        if mark(node, WRONG_AXES) is not None:
            node.args = (true[0], [*true[1][:-2], true[1][-1], true[1][-2]])
        try:
            return transpose(visitor, node, wrappers)
        finally:
            node.args = true

    NodeVisitor.get_quant_encoding_conf = with_wrong_scale
    permutes.define_node = with_wrong_axes
