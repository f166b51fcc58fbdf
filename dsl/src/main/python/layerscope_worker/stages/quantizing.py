"""The quantize stage: ExecuTorch's quantizer, with what calibration found kept for later."""

import contextlib
import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule

from .. import graphs, requests, tensor_files, transforms, upstream
from ..model.methods import Methods
from ..requests import Recipe
from ..tensor_files import Stored
from ..transforms import Phase
from ..upstream import qnn_quantizer
from . import failures, quantizer_setup, refusals, training

INDEX, TENSORS = "kept.json", "kept.bin"


@dataclass
class Converted:
    module: GraphModule
    floats: dict[str, torch.Tensor]  # the float value of each constant that conversion froze


# The last conversion, which the lowering that follows takes instead of repeating it.
latest: dict[str, dict[str, Converted]] = {}


def quantize(**arguments: Any) -> dict[str, Any]:
    with failures.noting(arguments["folder"]):
        return write_quantized(**arguments)


def write_quantized(
    exported: str,
    options: requests.Quantizer,
    samples: list[list[Stored]],
    example: list[Stored],
    folder: str,
) -> dict[str, Any]:
    """Writes into `folder` what `restore` needs, and the outputs for `example`."""
    latest.clear()
    methods, recipe = Methods.read(exported), options["recipe"]
    prepared = calibrate(methods, options, samples)
    if any(one.isnan().any() for model in prepared.values() for one in statistics(model).values()):
        refusals.check_for_nan(methods, methods.load(), samples)
    reply: dict[str, Any] = {}
    with open(Path(folder, "outputs.bin"), "wb") as file:

        def outputs(modules: dict[str, GraphModule]) -> list[Stored]:
            return [tensor_files.append(file, one) for one in methods.run(modules, example)]

        if "training" in recipe:
            [(method, model)] = prepared.items()
            inputs = [tensor_files.load_sample(sample) for sample in samples]
            losses = training.train(model, methods.load()[method], inputs, recipe["training"])
            reply["losses"] = list(map(str, losses))  # JSON has no NaN
            if recipe.get("observer") == "MIN_MAX":
                training.take_extremes(model, inputs)
            with qnn_quantizer.without_rounding(model, lambda *_: None):
                reply["trainedOutputs"] = outputs(prepared)
        kept = {m: {k: v.clone() for k, v in statistics(prepared[m]).items()} for m in prepared}
        converted = {method: convert(model, recipe) for method, model in prepared.items()}
        reply["outputs"] = outputs({method: one.module for method, one in converted.items()})
    if not is_repeatable(recipe):
        kept = {method: one.floats for method, one in converted.items()}
        shapes = methods.dynamic_shapes(example)
        for method, first in methods.examples(example).items():
            program = torch.export.export(converted[method].module, first, dynamic_shapes=shapes)
            torch.export.save(program, Path(folder, f"{method}.pt2"))
    with open(Path(folder, TENSORS), "wb") as file:
        index = {m: {k: tensor_files.append(file, v) for k, v in kept[m].items()} for m in kept}
    token = uuid.uuid4().hex
    Path(folder, INDEX).write_text(json.dumps([token, index]))
    latest[token] = converted
    return reply


def is_repeatable(recipe: Recipe) -> bool:
    """Whether the ranges are all that must be kept. If not, the converted model is."""
    if recipe.keys() & {"training", "annotations", "quantizer"}:
        return False
    return all(transform.repeatable for transform, _ in transforms.of(recipe))


def restore(
    exported: str, options: requests.Quantizer, example: list[Stored], folder: str
) -> dict[str, Converted]:
    """The methods that `quantize` converted, from what it kept in `folder`."""
    token, index = json.loads(Path(folder, INDEX).read_text())
    if token in latest:
        return latest.pop(token)
    upstream.prepare()
    kept = {
        method: {k: tensor_files.load(v | {"file": Path(folder, TENSORS)}) for k, v in own.items()}
        for method, own in index.items()
    }
    methods = Methods.read(exported)
    if not is_repeatable(options["recipe"]):
        methods.folder = folder
        return {method: Converted(own, kept[method]) for method, own in methods.load().items()}
    prepared = calibrate(methods, options, [example])  # gives the observers their shapes
    for method, model in prepared.items():
        # Not in place: which observers of a concat hold the same tensors depends on the samples.
        for name, value in kept[method].items():
            owner, _, attribute = name.rpartition(".")
            setattr(model.get_submodule(owner), attribute, value.clone())
    return {method: convert(model, options["recipe"]) for method, model in prepared.items()}


def calibrate(
    methods: Methods, options: requests.Quantizer, samples: list[list[Stored]]
) -> dict[str, GraphModule]:
    upstream.prepare()
    models, recipe = methods.load(), options["recipe"]
    quantizer_setup.refuse_misfits(list(models.values()), recipe)
    transforms.prepare(recipe, list(models.values()))
    with contextlib.ExitStack() as held:
        held.enter_context(graphs.keeping_origins())
        prepared = {
            method: qnn_quantizer.prepare(
                model, quantizer_setup.quantizer(model, options, held), "training" in recipe
            )
            for method, model in models.items()
        }
        for sample in samples:
            methods.run(prepared, sample)
    return prepared


def statistics(prepared: GraphModule) -> dict[str, torch.Tensor]:
    buffers = prepared.named_buffers(remove_duplicate=False)
    return {k: v for k, v in buffers if k.startswith("activation_post_process")}


def convert(prepared: torch.fx.GraphModule, recipe: Recipe) -> Converted:
    """Reads float constants between conversion and folding: batch norm is in them by then."""
    transforms.apply(recipe, Phase.CALIBRATED, prepared)
    module = qnn_quantizer.convert(prepared)
    before = {}
    for node in module.graph.nodes:
        if upstream.is_dequantize(node) and node.args[0].op == "call_function":
            before[node] = node.args[0].args[0]
    values = constant_values(module)
    upstream.fold_quantized_constants(module)
    floats = {}
    for node in module.graph.nodes:
        if before.get(node) in values and node.args[0].op == "get_attr":
            floats[node.args[0].target] = values[before[node]]
            upstream.stamp(node, constant=node.args[0].target)
    transforms.apply(recipe, Phase.CONVERTED, module)
    return Converted(module, floats)


def constant_values(module: torch.fx.GraphModule) -> dict[Any, torch.Tensor]:
    """The float value of each node that does not depend on an input."""
    interpreter = torch.fx.Interpreter(module)
    values: dict[Any, Any] = interpreter.env
    with torch.no_grad():
        for node in module.graph.nodes:
            writes = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
            if writes or upstream.is_quantize(node) or node.op not in ("get_attr", "call_function"):
                continue
            if all(source in values for source in node.all_input_nodes):
                values[node] = interpreter.run_node(node)
    return values
