"""The quantize stage: ExecuTorch's quantizer, with what calibration found kept for later."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from . import exporting, quantizer_setup, recipes, tensor_files, upstream
from .tensor_files import Stored

STATISTICS_INDEX, STATISTICS_FILE = "calibration.json", "calibration.bin"


@dataclass
class Converted:
    module: torch.fx.GraphModule
    floats: dict[str, torch.Tensor]  # the float value of each constant that conversion froze


# The last conversion, which the lowering that follows takes instead of repeating it.
latest: dict[str, Converted] = {}


def quantize(
    key: str,
    exported: str,
    options: dict[str, Any],
    samples: list[list[Stored]],
    example: list[Stored],
    folder: str,
) -> dict[str, Any]:
    """Calibrates, and writes the statistics and the outputs for `example` into `folder`."""
    latest.clear()
    prepared = calibrate(exported, options, samples)
    with open(Path(folder, STATISTICS_FILE), "wb") as file:
        index = {k: tensor_files.append(file, v) for k, v in statistics(prepared).items()}
    Path(folder, STATISTICS_INDEX).write_text(json.dumps(index))
    converted = convert(prepared, options["recipe"])
    with torch.no_grad(), open(Path(folder, "outputs.bin"), "wb") as file:
        results = pytree.tree_leaves(converted.module(*tensor_files.load_sample(example)))
        outputs = [tensor_files.append(file, r) for r in results if isinstance(r, torch.Tensor)]
    latest[key] = converted
    return {"outputs": outputs}


def restore(
    key: str, exported: str, options: dict[str, Any], example: list[Stored], folder: str
) -> Converted:
    """The model that `quantize` converted, from the statistics that it kept in `folder`."""
    if key in latest:
        return latest.pop(key)
    prepared = calibrate(exported, options, [example])  # gives the observers their shapes
    index = json.loads(Path(folder, STATISTICS_INDEX).read_text())
    for name, buffer in statistics(prepared).items():
        buffer.copy_(tensor_files.load(index[name] | {"file": Path(folder, STATISTICS_FILE)}))
    return convert(prepared, options["recipe"])


def calibrate(
    exported: str, options: dict[str, Any], samples: list[list[Stored]]
) -> torch.fx.GraphModule:
    upstream.prepare()
    model = exporting.load_module(exported)
    quantizer = quantizer_setup.quantizer(model, **options)
    prepared: torch.fx.GraphModule = prepare_pt2e(model, quantizer)
    with torch.no_grad():
        for sample in samples:
            prepared(*tensor_files.load_sample(sample))
    return prepared


def statistics(prepared: torch.fx.GraphModule) -> dict[str, torch.Tensor]:
    return {k: v for k, v in prepared.named_buffers() if k.startswith("activation_post_process")}


def convert(prepared: torch.fx.GraphModule, recipe: quantizer_setup.Recipe) -> Converted:
    """Reads float constants between conversion and folding: batch norm is in them by then."""
    if recipe["headroom"]:
        recipes.add_headroom(prepared, recipe["headroom"])
    if recipe["fitBiases"]:
        recipes.fit_biases(prepared)
    module = convert_pt2e(prepared, fold_quantize=False)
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
    if recipe["unsignedCodes"]:
        recipes.use_unsigned_codes(module)
    return Converted(module, floats)


def constant_values(module: torch.fx.GraphModule) -> dict[Any, torch.Tensor]:
    """The float value of each node that does not depend on an input."""
    interpreter = torch.fx.Interpreter(module)
    values: dict[Any, Any] = interpreter.env
    with torch.no_grad():
        for node in module.graph.nodes:
            if upstream.is_quantize(node) or node.op not in ("get_attr", "call_function"):
                continue
            if all(source in values for source in node.all_input_nodes):
                values[node] = interpreter.run_node(node)
    return values
