"""Serves calls from Java: one JSON request a line, one JSON reply a line."""

import functools
import importlib
import json
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TextIO

from .errors import describe

# Modules load on first use, so that an export does not wait for ExecuTorch.
MODULES = {
    "stages.exporting": ["export", "finish", "run_factory"],
    "stages.quantizing": ["quantize"],
    "stages.trials": ["trial"],
    "stages.lowering": ["describe", "lower"],
    "stages.compiled": ["encodings", "extract", "tensors", "load", "start_htp"],
    "stages.capturing": ["graph", "modules", "torchscript"],
    "stages.operators": ["evaluate", "positional", "threads"],
    "stages.loading": ["open_loader", "load_samples"],
    "model.metrics": ["score"],
    "model.sources": ["import_files"],
    "model.language": ["encode", "decode"],
    "codegen.scripting": ["script"],
    "codegen.reproducing": ["reproduction"],
}
CALLS = {call: module for module, calls in MODULES.items() for call in calls}


def own_module(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


def import_pytorch() -> None:
    own_module("upstream").prepare_torch()
    own_module("stages.exporting")


@functools.cache
def import_executorch() -> None:
    own_module("upstream").prepare()  # The stages' own imports would load it slowly.
    own_module("stages.lowering")


def dispatch(call: str, **arguments: Any) -> Any:
    if call in ("quantize", "trial", "describe", "lower", "start_htp"):
        import_executorch()
    return getattr(own_module(CALLS[call]), call)(**arguments)


def reply(replies: TextIO, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    try:
        answer = {"ok": function(**arguments)}
    except (Exception, SystemExit) as error:
        answer = {"error": describe(error)}
    sys.stdout.flush()
    sys.stderr.flush()
    replies.write(json.dumps(answer) + "\n")
    replies.flush()


def serve(requests: TextIO, replies: TextIO) -> None:
    for line in requests:
        reply(replies, dispatch, json.loads(line))
