"""Quantization-aware training of a prepared model."""

import math
from typing import Any

import torch
from torch.fx import GraphModule
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal
from ..model import sources
from ..model.methods import Inputs, Methods
from ..requests import Recipe
from ..tensor_files import Stored
from ..upstream import qnn_quantizer


def run(
    methods: Methods, prepared: dict[str, GraphModule], samples: list[list[Stored]], recipe: Recipe
) -> list[float]:
    """Trains a model of one method as the recipe says, and returns the loss of each step."""
    [(method, model)] = prepared.items()
    inputs = [tensor_files.load_sample(sample) for sample in samples]
    losses = train(model, methods.load()[method], inputs, recipe["training"])
    if recipe.get("observer") == "MIN_MAX":
        take_extremes(model, inputs)
    return losses


def train(
    prepared: GraphModule, original: GraphModule, samples: list[Inputs], how: dict[str, Any]
) -> list[float]:
    """Trains a model whose ranges are calibrated, and returns the loss of each step."""
    sources.seed()
    if how["function"]:
        with sources.users_function(how["function"]) as function:
            prepared.train()
            losses = numbers(function(prepared, samples))
    else:
        losses = imitate(prepared, original, samples, how["steps"], how["learningRate"])
    prepared.eval()
    if not all(weights.isfinite().all() for weights in prepared.parameters()):
        raise Refusal("Training diverged: some weights are not finite. Lower the learning rate.")
    return losses


def take_extremes(prepared: GraphModule, samples: list[Inputs]) -> None:
    """Sets each moving range, which lags behind training, to the lowest and highest value."""
    seen = set()

    def widen(observer: Any, tensor: torch.Tensor) -> None:
        if hasattr(observer, "averaging_constant") and observer.min_val.numel() == 1:
            low, high = tensor.min(), tensor.max()
            if observer in seen:
                low, high = low.minimum(observer.min_val), high.maximum(observer.max_val)
            observer.min_val.copy_(low)
            observer.max_val.copy_(high)
            seen.add(observer)

    with torch.no_grad(), qnn_quantizer.without_rounding(prepared, widen):
        for inputs in samples:
            prepared(*inputs)


def numbers(losses: Any) -> list[float]:
    try:
        each = iter(() if losses is None else losses)
    except TypeError:
        raise Refusal(
            f"The training function returned a {type(losses).__name__}. "
            "Yield the loss of each step, or return a list of them, or nothing."
        ) from None
    return [float(loss.detach() if isinstance(loss, torch.Tensor) else loss) for loss in each]


def imitate(
    prepared: GraphModule, original: GraphModule, samples: list[Inputs], steps: int, rate: float
) -> list[float]:
    """SGD on the squared difference from the float model, relative to that model's power.

    Batch norm keeps its statistics, which the few values of one sample would spoil.
    """
    optimizer = torch.optim.SGD(prepared.parameters(), lr=rate, momentum=0.9)
    losses = []
    for step in range(steps):
        inputs = samples[step % len(samples)]
        with torch.no_grad():
            wanted = floats(original(*inputs))
        loss = (floats(prepared(*inputs)) - wanted).square().sum() / wanted.square().sum()
        if not loss.requires_grad:
            raise Refusal("No float output depends on a weight, so there is nothing to train.")
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise Refusal(f"The loss is {losses[-1]} at step {step}. Lower the learning rate.")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return losses


def floats(outputs: Any) -> torch.Tensor:
    tensors = (leaf for leaf in pytree.tree_leaves(outputs) if isinstance(leaf, torch.Tensor))
    return torch.cat([torch.zeros(0), *(t.flatten() for t in tensors if t.is_floating_point())])
