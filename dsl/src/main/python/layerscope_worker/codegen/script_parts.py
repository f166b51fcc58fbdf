"""Source text that the scripts of programs and of reproductions share."""

import ast
import enum
import inspect
import sys
import textwrap
from collections.abc import Callable
from importlib import metadata
from typing import Any

from .. import requests, upstream
from ..model.methods import Methods
from ..upstream import lpai_lowering, qnn_options

WORKER = __name__.partition(".")[0]
# What the text of a script may use. A function that is copied brings its own module's imports.
IMPORTS = """
import json
import sys
from pathlib import Path
import numpy as np
import torch
from executorch import exir
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.quantizer.quantizer import ModuleQConfig, QuantDtype
from executorch.backends.qualcomm.serialization import qc_schema
from executorch.backends.qualcomm.utils import utils as qnn
from executorch.runtime import Runtime
from torch.export.pt2_archive._package import load_pt2
from torchao.quantization import pt2e
from torchao.quantization.pt2e import quantize_pt2e
"""


class Script:
    """Collects the worker's functions that a script calls, so that it carries copies of them."""

    def __init__(self) -> None:
        self.constants: dict[str, str] = {}
        self.definitions: dict[Callable[..., Any], str] = {}
        self.imports = imports_in(IMPORTS)

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        """The text of a call. The function is copied, with all of the worker's that it names."""
        if function not in self.definitions:
            self.definitions[function] = inspect.getsource(function)
            module = sys.modules[function.__module__]
            self.imports |= imports_in(inspect.getsource(module))
            for name in sorted(names_in(self.definitions[function])):
                named = getattr(module, name, None)
                if isinstance(named, int | float):
                    self.constants[name] = f"{name} = {named!r}"
                elif callable(named) and getattr(named, "__module__", "").startswith(WORKER):
                    self.call(named)
        return f"{function.__name__}({', '.join(arguments)})"

    def text(self, comment: list[str], parts: list[str]) -> str:
        """The script, from paragraphs of comment and from definitions. The last part starts it."""
        # A class comes before the functions whose annotations name it.
        named = [one for one in reversed(self.definitions) if not inspect.isfunction(one)]
        named += [one for one in self.definitions if one not in named]
        copies = ["\n".join(self.constants.values()), *(self.definitions[one] for one in named)]
        parts = [*parts[:-1], *copies, parts[-1]]
        body = "\n\n\n".join(part.strip("\n") for part in parts if part)
        used = {self.imports[name] for name in names_in(body) & self.imports.keys()}
        # `import torch` comes before ExecuTorch, which would load an older C++ runtime.
        lines = sorted(used, key=lambda line: (line.startswith("from"), line))
        own = [line for line in lines if line.split()[1].split(".")[0] in sys.stdlib_module_names]
        imports = "\n".join([*own, "", *(line for line in lines if line not in own)])
        # As a comment, no name in the user's model can become code.
        wrapper = textwrap.TextWrapper(
            100, "# ", "# ", break_on_hyphens=False, break_long_words=False
        )
        head = "\n#\n".join(wrapper.fill(" ".join(text.split())) for text in comment)
        return f"#\n{head}\n\n{imports}\n\n\n{body}\n"


def names_in(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def imports_in(code: str) -> dict[str, str]:
    """A statement for each name that `code` imports from outside the worker."""
    found = {}
    for node in ast.parse(code).body:
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in list(node.names):
                node.names = [alias]
                found[alias.asname or alias.name] = ast.unparse(node)
    return found


def lowering(script: Script, options: requests.Lowering, methods: Methods | None = None) -> str:
    """A function `lower(module, inputs)` that gives a .pte's bytes. With `methods`, of dicts."""
    name, arguments = qnn_options.backend_call(options)
    choices, backend = options["choices"], source(upstream.backend_type(options["backend"]))
    lines = [f"backend = {keyword_call(f'qnn.{name}', arguments)}"]
    specs, more, config = "", "", "exir.ExecutorchBackendConfig(segment_alignment=256)"
    if choices or methods:
        lines.append(f"choices = {choices!r}")
        specs = ", **" + script.call(qnn_options.spec_arguments, "choices")
        passes: Any = qnn_options.passes_by_method if methods else qnn_options.pass_arguments
        more = ", **" + script.call(passes, "module", backend, "choices")
        settings = [f"planned={'sharedBuffers' not in choices}"]
        if methods and methods.state:
            settings += [f"shared_state={len(dict(methods.steps)) > 1}", "state=True"]
            more += f", skip_mutable_buffer={'stateOnCpu' in options['recipe']}"
        config = script.call(qnn_options.backend_config, *settings)
    lines.append(
        "specs = qnn.generate_qnn_executorch_compiler_spec("
        f"qc_schema.QcomChipset.{options['soc']}, backend{specs})"
    )
    contexts = [script.call(qnn_options.compiling_unequal_methods)] if methods else []
    if options["backend"] == "lpai":
        contexts.append(script.call(lpai_lowering.joining_cpu_neighbours))
    if options["lpaiOps"] is not None:
        lines.append("# A rehearsal: LPAI's passes and HTP's compiler. It does not run on LPAI.")
        lines.append(f"lpai_ops = {' '.join(options['lpaiOps'])!r}.split()")
        contexts.append(script.call(qnn_options.with_passes_of, backend))
        contexts.append(script.call(lpai_lowering.taking_only, "lpai_ops"))
    if qnn_options.converts_linears(choices):
        contexts.append(script.call(qnn_options.converting_quantized_linears))
    nodes, ops = map(sorted, qnn_options.left_on_cpu(options["recipe"]))
    if nodes or ops or options["backend"] == "lpai":
        lines.append(f"on_cpu, ops_on_cpu = set({nodes!r}), set({ops!r})")
        contexts.append(script.call(qnn_options.leaving_on_cpu, "on_cpu", "ops_on_cpu"))
        more += ", skip_node_id_set=on_cpu, skip_node_op_set=ops_on_cpu"
    if methods and any(methods.feeds) and "integerIo" in choices:
        contexts.append(script.call(qnn_options.ordering_outputs, backend))
    if "split" in choices:
        contexts.append(script.call(qnn_options.in_parts, str(choices["split"])))
    call = f"edge = qnn.to_edge_transform_and_lower_to_qnn(module, inputs, specs{more})"
    lines += [f"with {', '.join(contexts)}:", f"    {call}"] if contexts else [call]
    lines.append(f"return edge.to_executorch({config}).buffer")
    return function("lower(module, inputs)", lines)


def source(value: Any) -> str:
    """An argument of ExecuTorch's as Python. A class is one of PyTorch's observers."""
    if isinstance(value, enum.Enum):
        module = "qc_schema." if type(value).__module__.endswith("qc_schema") else ""
        return f"{module}{type(value).__name__}.{value.name}"
    return f"pt2e.{value.__name__}" if isinstance(value, type) else repr(value)


def keyword_call(name: str, arguments: dict[str, Any], *more: str) -> str:
    listed = [*(f"{key}={source(value)}" for key, value in arguments.items()), *more]
    return "\n".join([f"{name}(", *(f"    {one}," for one in listed), ")"])


def function(signature: str, lines: list[str]) -> str:
    return f"def {signature}:\n" + textwrap.indent("\n".join(lines), "    ")


def needs() -> str:
    release = metadata.version("executorch").partition("+")[0]
    return (
        f"It needs executorch=={release}, with QNN_SDK_ROOT set to a QAIRT SDK and that "
        "SDK's lib/x86_64-linux-clang in LD_LIBRARY_PATH. `layerscope python FILE` has both."
    )
