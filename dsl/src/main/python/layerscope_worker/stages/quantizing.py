"""The quantize stage: ExecuTorch's quantizer, with what calibration found kept for later."""

import contextlib
import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .. import graphs, observed, requests, tensor_files, transforms, upstream, weighted
from ..model import twin_ranges
from ..model.methods import Methods
from ..requests import Recipe
from ..tensor_files import Stored
from ..transforms import Phase
from ..upstream import qnn_quantizer
from ..versions import has_speed_patches
from . import failures, quantizer_setup, refusals, training

INDEX, TENSORS = "kept.json", "kept.bin"
REPLACED = ("equalized", "tuned")


@dataclass
class Converted:
    module: GraphModule
    # The float values of each constant that conversion froze, by version. "float" is that of F.
    # "exported" is the one before equalize(), and "tuned" the one that was rounded in its place.
    versions: dict[str, dict[str, torch.Tensor]]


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
    reply: dict[str, Any] = {}
    with open(Path(folder, "outputs.bin"), "wb") as file:

        def outputs(modules: dict[str, GraphModule]) -> list[Stored]:
            return [tensor_files.append(file, one) for one in methods.check(modules, example)]

        if "training" in recipe:
            losses = training.run(methods, prepared, samples, recipe)
            reply["losses"] = list(map(str, losses))  # JSON has no NaN
            [model] = prepared.values()
            with qnn_quantizer.without_rounding(model, lambda *_: None):
                reply["trainedOutputs"] = outputs(prepared)
        apply(recipe, Phase.CALIBRATED, methods, prepared, samples)
        if methods.stock:
            twin_ranges.share_ranges(*prepared.values())
        kept = {method: statistics(model) for method, model in prepared.items()}
        converted = {method: convert(model, recipe) for method, model in prepared.items()}
        reply["outputs"] = outputs({method: one.module for method, one in converted.items()})
    if not is_repeatable(recipe):
        kept = {
            method: {f"{kind} {k}": v for kind, own in one.versions.items() for k, v in own.items()}
            for method, one in converted.items()
        }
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
    """Whether its `statistics` are all that must be kept. If not, the converted model is."""
    return not recipe.keys() & {"training", "annotations", "quantizer"}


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
        return {m: Converted(own, by_version(kept[m])) for m, own in methods.load().items()}
    prepared = prepare(methods, options)
    methods.check(prepared, example)  # gives the observers their shapes
    for method, model in prepared.items():
        nodes = {node.name: node for node in model.graph.nodes}
        for name, value in kept[method].items():
            version, _, observer = name.partition("_")
            if version in REPLACED:
                observed.replace_constant(nodes[observer], version, value)
            else:
                # Not in place: which observers of a concat hold one tensor depends on the samples.
                owner, _, attribute = name.rpartition(".")
                setattr(model.get_submodule(owner), attribute, value.clone())
        model.recompile()
    return {method: convert(model, options["recipe"]) for method, model in prepared.items()}


def by_version(kept: dict[str, torch.Tensor]) -> dict[str, dict[str, torch.Tensor]]:
    versions: dict[str, dict[str, torch.Tensor]] = {}
    for key, value in kept.items():
        version, _, name = key.partition(" ")
        versions.setdefault(version, {})[name] = value
    return versions


def prepare(methods: Methods, options: requests.Quantizer) -> dict[str, GraphModule]:
    upstream.prepare()
    models, recipe = methods.load(), options["recipe"]
    quantizer_setup.refuse_misfits(list(models.values()), recipe)
    transforms.prepare(recipe, list(models.values()))
    with contextlib.ExitStack() as held:
        held.enter_context(graphs.keeping_origins())
        return {
            method: qnn_quantizer.prepare(
                model, quantizer_setup.quantizer(model, options, held), "training" in recipe
            )
            for method, model in models.items()
        }


def calibrate(
    methods: Methods, options: requests.Quantizer, samples: list[list[Stored]]
) -> dict[str, GraphModule]:
    prepared = prepare(methods, options)
    apply(options["recipe"], Phase.PREPARED, methods, prepared, samples)
    with contextlib.ExitStack() as patches:
        for model in prepared.values():
            patches.enter_context(observing_weights_once(model))
        for sample in samples:
            methods.run(prepared, sample)
    if any(one.isnan().any() for model in prepared.values() for one in statistics(model).values()):
        refusals.check_for_nan(methods, methods.load(), samples)
    return prepared


@contextlib.contextmanager
def observing_weights_once(prepared: GraphModule) -> Iterator[None]:
    """In a step of one token, observing the weights again would take most of the time."""

    def rest(observer: torch.nn.Module, *_: Any) -> None:
        vars(observer)["forward"] = lambda weights: weights

    layers = weighted.weighted_layers(prepared) if has_speed_patches() else []
    constants = observed.constant_observers(prepared)
    shared = {
        observed.observer_of(node)
        for node in prepared.graph.find_nodes(op="call_module")
        if node not in constants or "cat" in map(graphs.operator_of, node.users)
    }
    observers = {observed.observer_of(layer.weights) for layer in layers} - shared
    with contextlib.ExitStack() as hooks:
        for observer in (one for one in observers if not hasattr(one, "histogram")):
            hooks.enter_context(observer.register_forward_hook(rest))
            hooks.callback(vars(observer).pop, "forward", None)
        yield


def apply(
    recipe: Recipe,
    phase: Phase,
    methods: Methods,
    prepared: dict[str, GraphModule],
    samples: list[list[Stored]],
) -> None:
    earlier: list[GraphModule] = []
    for method, model in prepared.items():
        transforms.apply(recipe, phase, model, methods.calls(method, model, samples), earlier)
        earlier.append(model)


def statistics(prepared: GraphModule) -> dict[str, torch.Tensor]:
    """All that the samples have decided: the ranges, and the constants that were replaced."""
    kinds = tuple(f"{kind}activation_post_process" for kind in ("", "equalized_", "tuned_"))
    return {k: v for k, v in prepared.named_buffers(remove_duplicate=False) if k.startswith(kinds)}


def convert(prepared: torch.fx.GraphModule, recipe: Recipe) -> Converted:
    """Reads float constants between conversion and folding: batch norm is in them by then."""
    held = dict(prepared.named_buffers(remove_duplicate=False))
    module = qnn_quantizer.convert(prepared)
    before = {}
    for node in module.graph.nodes:
        if upstream.is_dequantize(node) and node.args[0].op == "call_function":
            before[node] = node.args[0].args[0]
    values = constant_values(module)
    upstream.fold_quantized_constants(module)
    versions: dict[str, dict[str, torch.Tensor]] = {"float": {}, "exported": {}, "tuned": {}}
    for node in module.graph.nodes:
        if before.get(node) in values and node.args[0].op == "get_attr":
            for version, value in versions_of(before[node], values[before[node]], held).items():
                versions[version][node.args[0].target] = value
            upstream.stamp(node, constant=node.args[0].target)
    transforms.apply(recipe, Phase.CONVERTED, module)
    return Converted(module, versions)


def versions_of(
    source: Node, value: torch.Tensor, held: dict[str, torch.Tensor]
) -> dict[str, torch.Tensor]:
    """`value` is what `source` gave the quantizer. `held` has the buffers of the prepared model."""
    version, _, observer = str(source.target).partition("_")
    exported = held.get(f"exported_{observer}")
    if exported is None or version not in REPLACED:
        return {"float": value}
    found = {"float": held.get(f"equalized_{observer}", exported)}
    if found["float"] is not exported:
        found["exported"] = exported
    return found | ({"tuned": value} if version == "tuned" else {})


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
