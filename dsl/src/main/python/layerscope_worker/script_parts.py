"""Source text that the scripts of programs and of reproductions share."""

import ast
import enum
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from . import upstream, upstream_options

# Each name that a script may use, with its import. A script gets those that it does use.
STANDARD = {
    "contextlib": "import contextlib",
    "functools": "import functools",
    "itertools": "import itertools",
    "operator": "import operator",
    "re": "import re",
    "sys": "import sys",
    "Callable": "from collections.abc import Callable",
    "Iterator": "from collections.abc import Iterator",
    "Path": "from pathlib import Path",
    "Any": "from typing import Any",
    "mock": "from unittest import mock",
}
QUALCOMM = "from executorch.backends.qualcomm"
INSTALLED = {
    "np": "import numpy as np",
    "torch": "import torch",
    "exir": "from executorch import exir",
    "qnn_preprocess": f"{QUALCOMM} import qnn_preprocess",
    "BuildQuantIo": f"{QUALCOMM}._passes.build_quant_io import BuildQuantIo",
    "qnn_partitioner": f"{QUALCOMM}.partition import qnn_partitioner",
    "make_quantizer": f"{QUALCOMM}.export_utils import make_quantizer",
    "ModuleQConfig": f"{QUALCOMM}.quantizer.quantizer import ModuleQConfig",
    "QuantDtype": f"{QUALCOMM}.quantizer.quantizer import QuantDtype",
    "qc_schema": f"{QUALCOMM}.serialization import qc_schema",
    "qnn": f"{QUALCOMM}.utils import utils as qnn",
    "DecomposeScaledDotProductAttention": (
        "from executorch.backends.transforms.decompose_sdpa "
        "import DecomposeScaledDotProductAttention"
    ),
    "MemoryPlanningPass": "from executorch.exir.passes import MemoryPlanningPass",
    "InitializedMutableBufferPass": (
        "from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass"
    ),
    "_program": "from executorch.exir.program import _program",
    # The first import registers the kernels that quantize and dequantize on the CPU.
    "Runtime": "from executorch.kernels import quantized\nfrom executorch.runtime import Runtime",
    "GraphModule": "from torch.fx import GraphModule",
    "Node": "from torch.fx import Node",
    "make_fx": "from torch.fx.experimental.proxy_tensor import make_fx",
    "pytree": "from torch.utils import _pytree as pytree",
    "Partition": "from torch.fx.passes.infra.partitioner import Partition",
    "pt2e": "from torchao.quantization import pt2e",
    "quantize_pt2e": "from torchao.quantization.pt2e import quantize_pt2e",
}


def assemble(comment: list[str], parts: list[str], helpers: list[Callable[..., Any]]) -> str:
    """A script from paragraphs of comment and from definitions. The last part starts it."""
    body = "\n\n\n".join(
        part.strip("\n") for part in [*parts[:-1], *map(inspect.getsource, helpers), parts[-1]]
    )
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    imports = "\n\n".join(
        "\n".join(line for name, line in group.items() if name in used)
        for group in (STANDARD, INSTALLED)
    )
    # As a comment, no name in the user's model can become code.
    wrapper = textwrap.TextWrapper(100, "# ", "# ", break_on_hyphens=False, break_long_words=False)
    head = "\n#\n".join(wrapper.fill(" ".join(text.split())) for text in comment)
    return f"#\n{head}\n\n{imports}\n\n\n{body}\n"


def backend(name: str) -> str:
    return f"qc_schema.QnnExecuTorchBackendType.{upstream.BACKENDS[name]}"


def lowering(options: dict[str, Any]) -> tuple[str, list[Callable[..., Any]]]:
    """A function `lower(module, inputs)` that gives a .pte's bytes, and its helpers."""
    name, arguments = upstream_options.backend_call(options)
    listed = "".join(f"\n    {name}={source(value)}," for name, value in arguments.items())
    choices, passes = options["choices"], backend(options["passes"])
    helpers: list[Callable[..., Any]] = []
    lines = [f"backend = qnn.{name}({listed}\n)"]
    specs, more, config = "", "", "exir.ExecutorchBackendConfig(segment_alignment=256)"
    if choices:
        lines.append(f"choices = {choices!r}")
        specs = ", **spec_arguments(choices)"
        more = f", **pass_arguments(module, {passes}, choices)"
        config = f"backend_config(planned={'sharedBuffers' not in choices})"
        helpers += [
            upstream_options.spec_arguments,
            upstream_options.pass_arguments,
            upstream_options.backend_config,
        ]
    lines.append(
        "specs = qnn.generate_qnn_executorch_compiler_spec("
        f"qc_schema.QcomChipset.{options['soc']}, backend{specs})"
    )
    contexts: dict[Callable[..., Any], str] = {}
    if options["passes"] == "lpai" and not options["lpai"]:
        lines.append("# A rehearsal: LPAI's passes and HTP's compiler. It does not run on LPAI.")
        contexts[upstream_options.with_passes_of] = f"with_passes_of({passes})"
    if options["cpu_nodes"] or options["cpu_ops"]:
        ops = sorted(upstream_options.overloads(options["cpu_ops"]))
        lines.append(f"on_cpu, ops_on_cpu = set({options['cpu_nodes']!r}), set({ops!r})")
        contexts[upstream_options.leaving_on_cpu] = "leaving_on_cpu(on_cpu, ops_on_cpu)"
        more += ", skip_node_id_set=on_cpu, skip_node_op_set=ops_on_cpu"
    if "split" in choices:
        contexts[upstream_options.in_parts] = f"in_parts({choices['split']})"
    call = f"edge = qnn.to_edge_transform_and_lower_to_qnn(module, inputs, specs{more})"
    lines += [f"with {', '.join(contexts.values())}:", f"    {call}"] if contexts else [call]
    lines.append(f"return edge.to_executorch({config}).buffer")
    return function("lower(module, inputs)", lines), [*helpers, *contexts]


def source(value: int) -> str:
    if isinstance(value, enum.Enum):
        return f"qc_schema.{type(value).__name__}.{value.name}"
    return str(value)


def function(signature: str, lines: list[str]) -> str:
    return f"def {signature}:\n" + textwrap.indent("\n".join(lines), "    ")


def needs() -> str:
    return (
        f"It needs executorch=={upstream.PINNED}, with QNN_SDK_ROOT set to a QAIRT SDK and that "
        "SDK's lib/x86_64-linux-clang in LD_LIBRARY_PATH. `layerscope python FILE` has both."
    )
