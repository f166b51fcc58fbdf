"""Serves calls from Java: one JSON request a line, one JSON reply a line."""

import ctypes
import gc
import importlib
import json
import os
import queue
import signal
import sys
import threading
from typing import Any, TextIO

from .errors import describe

SET_PARENT_DEATH_SIGNAL = 1

# Modules load on first use, so that a check of versions does not wait for ExecuTorch.
MODULES = {
    "versions": ["versions"],
    "stages.exporting": ["export", "finish"],
    "stages.quantizing": ["quantize"],
    "stages.lowering": ["describe", "lower"],
    "stages.compiled": ["encodings", "extract", "tensors", "load"],
    "stages.capturing": ["graph", "modules", "torchscript"],
    "stages.operators": ["evaluate", "positional"],
    "codegen.scripting": ["script"],
    "codegen.reproducing": ["reproduction"],
}
CALLS = {call: module for module, calls in MODULES.items() for call in calls}


def take_standard_streams() -> tuple[TextIO, TextIO]:
    """Keeps the pipes from libraries and from users' code, whose printing goes to the log."""
    requests = os.fdopen(os.dup(0), "r", encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def listen(requests: TextIO, inbox: "queue.SimpleQueue[str]") -> None:
    for line in requests:
        inbox.put(line)
    os._exit(0)  # Java is gone: do not finish a lowering that nobody waits for.


def answer(request: dict[str, Any]) -> dict[str, Any]:
    call = request.pop("call")
    try:
        if call in ("quantize", "describe", "lower"):  # Their own imports would load it slowly.
            importlib.import_module(f"{__package__}.upstream").prepare()
        module = importlib.import_module(f"{__package__}.{CALLS[call]}")
        return {"ok": getattr(module, call)(**request)}
    except (Exception, SystemExit) as error:
        return {"error": describe(error)}
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def main() -> None:
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)  # also within native code
    # New objects are collected while they are still in the processor's cache. Their survivors are
    # collected less often, but soon enough that dead copies of the weights do not pile up.
    gc.set_threshold(5_000, 40, 10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Java decides what Ctrl-C ends.
    requests, replies = take_standard_streams()
    inbox: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(requests, inbox), daemon=True).start()
    while True:
        replies.write(json.dumps(answer(json.loads(inbox.get()))) + "\n")
        replies.flush()


main()
