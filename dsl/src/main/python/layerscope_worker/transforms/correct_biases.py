"""`correctBiases`: takes out of each bias the mean error of its layer."""

import collections
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..graphs import is_observer
from ..observed import FloatRun, observer_of, replace_constant, rounded, untuned, value_of
from ..weighted import weighted_layers
from . import Phase, Transform


def correct_biases(prepared: GraphModule, samples: Iterable[tuple[torch.Tensor, ...]]) -> None:
    """Each layer is measured alone: in float, and with its input and its weights rounded."""
    layers = {layer.node: layer for layer in weighted_layers(prepared) if layer.bias}
    exact, coded, counts = (collections.defaultdict[Node, Any](int) for _ in range(3))

    def add(node: Node, _: Any) -> None:
        if node in layers:
            source = layers[node].source
            operand = run.env[source]
            seen = rounded(observer_of(source), operand) if is_observer(source) else operand
            columns = layers[node].columns(operand)
            exact[node] += columns.sum(2, keepdim=True)
            coded[node] += layers[node].columns(seen).sum(2, keepdim=True)
            counts[node] += columns.shape[2]

    run = FloatRun(prepared, add)
    with torch.no_grad():
        for inputs in samples if layers else []:
            run.run(*inputs)
    for bias in dict.fromkeys(layer.bias for layer in layers.values() if layer.bias):
        errors = torch.zeros(())
        for layer in (layers[user] for user in bias.users if user in layers):
            weights = value_of(layer.weights)
            held = layer.matrices(rounded(observer_of(layer.weights), weights))
            wanted = layer.matrices(untuned(layer.weights))
            errors = errors + (held @ coded[layer.node] - wanted @ exact[layer.node]).flatten()
        shift = errors / sum(counts[user] for user in bias.users)
        if bias.users.keys() <= layers.keys() and shift.isfinite().all():
            replace_bias(bias, value_of(bias) - shift)
    prepared.recompile()


def replace_bias(bias: Node, value: torch.Tensor) -> None:
    replace_constant(bias, "tuned", value)
    observer = observer_of(bias)
    if hasattr(observer, "max_val"):  # It has a scale of its own, whose highest code would wrap.
        observer.min_val, observer.max_val = -2 * value.abs().max(), 2 * value.abs().max()


TRANSFORM = Transform({Phase.CALIBRATED: correct_biases}, takes_samples=True)
