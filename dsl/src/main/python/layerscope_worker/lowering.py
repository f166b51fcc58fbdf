"""The lower stage: ExecuTorch's own lowering, watched so that Java can align its tensors."""

import contextlib
import difflib
import json
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from . import describing, exporting, quantizing, tapping, tensor_files, upstream
from .errors import Refusal
from .tensor_files import Stored


def describe(
    exported: str,
    quantized: dict[str, Any],
    example: list[Stored],
    options: dict[str, Any],
    folder: str,
) -> None:
    """Writes graph.json and constants.bin for the converted model, before any pass of lowering."""
    model = quantizing.restore(exported=exported, example=example, **quantized)
    program = torch.export.export(model.module, tensor_files.load_sample(example), strict=False)
    program = program.run_decompositions({})  # No operator works in place after this.
    refuse_unsupported(program, [])
    upstream.fold_activation_encodings(program)
    with open(Path(folder, "constants.bin"), "wb") as constants:
        nodes = describing.edge_graph(program, model.floats, constants)
    Path(folder, "graph.json").write_text(json.dumps({"edge": nodes}))


def lower(
    exported: str,
    quantized: dict[str, Any] | None,
    example: list[Stored],
    options: dict[str, Any],
    folder: str,
) -> None:
    """Writes graph.json, constants.bin and, if `options` ask to compile, program.pte."""
    upstream.prepare()
    if quantized is None:
        model = quantizing.Converted(exporting.load_module(exported), {})
    else:
        model = quantizing.restore(exported=exported, example=example, **quantized)
    seen: dict[str, Any] = {"partitions": []}
    if (taps := options.pop("taps")) is not None:
        seen["taps"] = tapping.tap(model.module, taps)

    def on_edge(program: ExportedProgram) -> None:
        refuse_unsupported(program, options["cpu_nodes"])
        with open(Path(folder, "constants.bin"), "wb") as constants:
            seen["edge"] = describing.edge_graph(program, model.floats, constants)

    def on_partition(program: ExportedProgram, preprocessed: bool) -> None:
        if not preprocessed:
            seen["partitions"].append({"before": describing.graph(program)})
        else:
            waiting = next(p for p in seen["partitions"] if "after" not in p)
            waiting["after"] = describing.graph(program)

    inputs = tensor_files.load_sample(example)
    with contextlib.ExitStack() as hooks:
        if seen.get("taps"):
            hooks.enter_context(
                upstream.after_preprocessing(options["passes"], tapping.order_outputs)
            )
        compiled = upstream.lower(model.module, inputs, on_edge, on_partition, **options)
    if compiled is not None:
        Path(folder, "program.pte").write_bytes(compiled.program)
        seen["instructions"] = compiled.handles_by_instruction
    Path(folder, "graph.json").write_text(json.dumps(seen))


def refuse_unsupported(program: ExportedProgram, cpu_nodes: list[str]) -> None:
    signature = program.graph_signature
    changed = [*signature.buffers_to_mutate.values(), *signature.user_inputs_to_mutate.values()]
    if changed:
        raise Refusal(
            f"The model changes {', '.join(changed)} in place, and Layerscope does not follow "
            "state from call to call. Take the state as an input and return the new one."
        )
    names = [node.name for node in program.graph.nodes if node.op == "call_function"]
    for unknown in sorted(set(cpu_nodes) - set(names)):
        near = difflib.get_close_matches(unknown, names, 5, cutoff=0.2)
        raise Refusal(
            f"Cannot leave '{unknown}' on the CPU: the graph has no such node. "
            f"The nearest names are {', '.join(near or names[:5])}."
        )
