"""Where in the user's model a node comes from."""

import os
import re
from pathlib import Path

import torch
from torch.fx import Node

from .. import upstream
from ..errors import WORKER

# These files wrap the model's methods during export, so their frames show in its stack traces.
WRAPPERS = {str(WORKER / name) for name in ("model/adapting.py", "stages/tracing.py")}


def is_model(file: str) -> bool:
    """Whether a frame of an export is in the model's code, and not in PyTorch's."""
    return not file.startswith(torch.__path__[0] + os.sep) and file not in WRAPPERS


def of(node: Node) -> dict[str, str]:
    """The module that a node belongs to, and its innermost line of source outside PyTorch."""
    # The strict export lists a global function that a module calls as a module, `G['...']`.
    modules = [m for m in (node.meta.get("nn_module_stack") or {}).values() if m[0][:2] != "G["]
    frames = re.findall(r'File "(.*)", line (\d+).*(?:\n {4}(.*))?', node.stack_trace or "")
    frames = [frame for frame in frames if frame[0] not in WRAPPERS]
    outside = [frame for frame in frames if is_model(frame[0])]
    found = {"module": modules[-1][0] if modules else ""}
    found["types"] = " ".join(str(kind) for path, kind in modules if path)
    for file, line, code in (outside or frames)[-1:]:
        found |= {"source": f"{Path(file).name}:{line}", "code": code.strip()}
    return found


def place(node: Node) -> str:
    """For an error: `stft in front.end (net.py:12: the line's text)`."""
    origin = upstream.stamps(node) or of(node)
    module = f" in {origin['module']}" if origin.get("module") else ""
    line = f" ({origin['source']}: {origin['code']})" if "source" in origin else ""
    return upstream.operator_name(node).split(".")[1] + module + line
