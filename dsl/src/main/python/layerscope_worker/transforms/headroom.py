"""`headroom`: leaves room above the ranges that calibration found."""

from torch.fx import GraphModule

from ..graphs import observer_at
from . import Phase, Transform


def add_headroom(prepared: GraphModule, factor: float) -> None:
    """Widens the range that each observer of 16-bit activations has found."""
    nodes = prepared.graph.find_nodes(op="call_module")
    found = {observer_at(prepared, n) for n in nodes if n.args[0].op != "get_attr"}
    for observer in found:
        if hasattr(observer, "max_val") and observer.quant_max - observer.quant_min > 255:
            # Not in place: the observers of a concat's inputs hold the same tensors.
            observer.min_val, observer.max_val = (
                observer.min_val * factor,
                observer.max_val * factor,
            )


TRANSFORM = Transform({Phase.CALIBRATED: add_headroom})
