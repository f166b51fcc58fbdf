"""The uses of ExecuTorch's and PyTorch's internals. After an upgrade, look here first."""

import contextlib
import ctypes
import functools
import gc
import itertools
import os
import pkgutil
import re
import traceback
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils import _pytree as pytree

from ..errors import Refusal
from . import speed_patches

QUALCOMM, PT2E = "executorch.backends.qualcomm", "torchao.quantization.pt2e"
# By name, and imported inside functions: an export that is cached never waits for ExecuTorch.
HOOKS = [
    "executorch.exir:EdgeProgramManager.to_backend",
    f"{QUALCOMM}.qnn_preprocess:QnnBackend.preprocess_multimethod",
    f"{QUALCOMM}.qnn_preprocess:get_qnn_pass_manager_cls",
    f"{QUALCOMM}.utils.utils:get_qnn_pass_manager_cls",
    f"{QUALCOMM}.utils.utils:flatbuffer_to_option",
    f"{QUALCOMM}.partition.qnn_partitioner:QnnPartitioner.generate_partitions",
    f"{QUALCOMM}.partition.qnn_partitioner:QnnOperatorSupport.is_node_supported",
    f"{QUALCOMM}.partition.qnn_partitioner:get_skip_decomp_table",
    "executorch.exir.program._program:_sanity_check_graph_for_non_decomp_ops",
    f"{PT2E}.qat_utils:_fuse_conv_bn_qat_helper",
    f"{PT2E}.qat_utils:_fold_conv_bn_qat_helper",
    f"{PT2E}.quantize_pt2e:constant_fold",
    f"{PT2E}.quantize_pt2e:_quant_node_constraint",
    "torch.ao.quantization.fx.utils:assert_and_get_unique_device.cache_clear",
    "torchao.utils:_assert_and_get_unique_device.cache_clear",
]
BACKENDS = {"htp": "kHtpBackend", "lpai": "kLpaiBackend", "gpu": "kGpuBackend"}
STAMP, HIDDEN_HANDLE = "layerscope_", "layerscope_handle"


@functools.cache
def prepare_torch() -> None:
    """Call it before running any model."""
    speed_patches.install()
    # Lowering does this anyway. Done first, results do not depend on what ran before.
    is_amd = "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
    if is_amd:
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    with contextlib.suppress(ImportError):  # Its own way to find that out takes a second.
        vars(pkgutil.resolve_name(f"{QUALCOMM}.utils.qnn_sdk_setup"))["_vendor_is_amd"] = is_amd


@functools.cache
def prepare() -> None:
    """Loads ExecuTorch with its operators, and probes the hooks."""
    prepare_torch()
    with speed_patches.parsing_yaml_in_c():
        pkgutil.resolve_name("executorch.exir")
    for hook in HOOKS:
        try:
            pkgutil.resolve_name(hook)
        except AttributeError:
            raise incompatible(f"it has no {hook.partition(':')[2]}") from None
    from . import lowering_patches

    if speed_patches.apply() and metadata.version("executorch").startswith(
        lowering_patches.KNOWN_EXECUTORCH
    ):
        lowering_patches.install()
    gc.freeze()


def incompatible(finding: str) -> Refusal:
    return Refusal(
        f"Layerscope cannot follow ExecuTorch {metadata.version('executorch')}: {finding}. "
        "Install a release that docs/setup.md names, or unset LAYERSCOPE_PYTHON."
    )


@contextlib.contextmanager
def native_errors() -> Iterator[list[str]]:
    """The errors that QNN prints meanwhile, which only the worker's log receives."""
    said: list[str] = []
    flush = ctypes.CDLL(None).fflush
    flush(None)
    start = os.fstat(2).st_size
    try:
        yield said
    finally:
        flush(None)
        if os.fstat(2).st_size > start:
            with open("/proc/self/fd/2", "rb") as log:
                log.seek(start)
                text = log.read().decode(errors="replace")
            said += re.findall(r"\[ERROR] \[Qnn ExecuTorch]: *(?:<E> *)?(\S.*)", text)


def recording_frames(keep: Callable[[str], bool]) -> contextlib.AbstractContextManager[Any]:
    """Export records only functions named `forward`. This adds those in the files to `keep`."""

    def chosen(_: Any, stack: traceback.StackSummary) -> traceback.StackSummary:
        started = itertools.dropwhile(lambda frame: frame.name != "forward", stack)
        calls = itertools.takewhile(lambda frame: not frame.name.startswith("__torch_"), started)
        return traceback.StackSummary.from_list(
            [frame for frame in calls if frame.name == "forward" or keep(frame.filename)]
        )

    return mock.patch("torch.fx.proxy.TracerBase._filter_traceback_frames", chosen, create=True)


def flatten_signature(program: ExportedProgram, inputs: tuple[torch.Tensor, ...]) -> None:
    """Makes the program take and return flat tuples, as a .pte does."""
    signature = program.module_call_graph[0].signature
    assert signature is not None
    signature.in_spec = pytree.tree_structure((inputs, {}))
    signature.out_spec = pytree.tree_structure((0,) * signature.out_spec.num_leaves)
    signature.forward_arg_names = [str(name) for name in program.graph_signature.user_inputs]
    program.example_inputs = (inputs, {})


def add_outputs(module: torch.fx.GraphModule, nodes: list[Node]) -> None:
    """Makes an exported module return `nodes` after its own outputs."""
    output = module.graph.output_node()
    results = (*pytree.tree_leaves(output.args[0]), *nodes)
    output.args = (results,)
    codegen: Any = module.graph._codegen
    codegen.pytree_info = codegen.pytree_info._replace(
        out_spec=pytree.tree_structure((0,) * len(results))
    )
    module.recompile()


def stamp(node: Node, **labels: str) -> None:
    """Labels a node in the one part of its metadata that export and the passes carry along."""
    node.meta["custom"] = node.meta.get("custom", {}) | {STAMP + k: v for k, v in labels.items()}


def stamps(node: Node) -> dict[str, str]:
    custom = node.meta.get("custom") or {}
    return {k.removeprefix(STAMP): v for k, v in custom.items() if k.startswith(STAMP)}


def operator_name(node: Node) -> str:
    """The path of a node's operator under torch.ops, or under `python` for plain functions."""
    target = getattr(node.target, "_op", None)
    if not isinstance(target, torch._ops.OpOverload):
        target = node.target
    if isinstance(target, torch._ops.OpOverload):
        return str(target)
    return f"python.{target.__name__}" if callable(target) else ""


def positional_arguments(op: Any) -> list[str]:
    return [argument.name for argument in op._schema.arguments if not argument.kwarg_only]


def is_quantize(node: Node) -> bool:
    return ".quantize_" in operator_name(node)


def is_dequantize(node: Node) -> bool:
    return ".dequantize_" in operator_name(node)


def annotations(node: Node) -> dict[str, Any]:
    """What lowering has noted on a node."""
    quantization = node.meta.get("quant_attrs") or {}
    encoding = None
    if isinstance(quantization.get("scale"), float):
        keys = {"scale": "scale", "zeroPoint": "zero_point", "min": "quant_min", "max": "quant_max"}
        encoding = {ours: quantization[theirs] for ours, theirs in keys.items()}
    coded = node.meta.get("q_tensor_io")
    return {
        "handle": node.meta.get(HIDDEN_HANDLE, node.meta.get("debug_handle")),
        "encoding": encoding,
        "axes": node.meta.get("axis_order") or None,
        "deviceNames": dict(node.meta.get("qnn_tensor_name", {})),
        "stamps": stamps(node),
        **({"coded": str(coded).removeprefix("torch.")} if coded else {}),
    }


def backend_type(backend: str) -> Any:
    from executorch.backends.qualcomm.serialization import qc_schema

    return qc_schema.QnnExecuTorchBackendType[BACKENDS[backend]]


def fold_activation_encodings(program: ExportedProgram) -> None:
    """Notes each activation's encoding on its producer and drops the pair, as lowering would."""
    for node in list(program.graph.nodes):
        if is_dequantize(node) and is_quantize(pair := node.args[0]):
            keys = ("scale", "zero_point", "quant_min", "quant_max")
            pair.args[0].meta.setdefault(
                "quant_attrs", dict(zip(keys, pair.args[1:5], strict=True))
            )
            node.replace_all_uses_with(pair.args[0])
    program.graph.eliminate_dead_code()


def fold_quantized_constants(module: torch.fx.GraphModule) -> None:
    """The step that `convert_pt2e(fold_quantize=False)` leaves out."""
    from torchao.quantization.pt2e import quantize_pt2e

    quantize_pt2e.constant_fold(module, quantize_pt2e._quant_node_constraint)


def mutated_buffers(program: ExportedProgram) -> list[str]:
    """The buffers whose new values a functional program returns first, in their order."""
    specs = program.graph_signature.output_specs
    return [str(spec.target) for spec in specs if spec.kind.name == "BUFFER_MUTATION"]


def slice_before_scalars(program: ExportedProgram) -> None:
    """Lowering drops a select that gives a scalar, which is right only if it has one to choose."""
    graph = program.graph
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.select.int):
        source, _, index = node.args
        if source.meta["val"].dim() == 1 and statically_known_true(source.meta["val"].numel() > 1):
            arguments = (source, 0, index, index + 1 or None)
            with graph.inserting_before(node):
                one = graph.call_function(torch.ops.aten.slice.Tensor, arguments)
            one.meta = node.meta | {"val": node.meta["val"].unsqueeze(0)}
            node.args = (one, 0, 0)
            program.graph_module.recompile()


def drop_mutations(program: ExportedProgram, buffers: set[str]) -> None:
    """Keeps a functional program from writing these buffers."""
    specs, output = program.graph_signature.output_specs, program.graph.output_node()
    kept = [i for i, spec in enumerate(specs) if spec.target not in buffers]
    if len(kept) < len(specs):
        output.args = (tuple(output.args[0][i] for i in kept),)
        specs[:] = [specs[i] for i in kept]
        program.graph.eliminate_dead_code()
        program.graph_module.recompile()


def with_handles(program: ExportedProgram) -> ExportedProgram:
    """The plain edge program. `program` gets its debug handles, as it does in the Inspector."""
    from executorch import exir
    from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle

    config = exir.EdgeCompileConfig(_check_ir_validity=False)
    edge: ExportedProgram = exir.to_edge(program, compile_config=config).exported_program()
    propagate_back_debug_handle(program, id(program.graph), edge, True)
    return edge
