"""Every use of ExecuTorch's and PyTorch's internals, so that a new version touches one file."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Any
from unittest import mock

import torch
from executorch import exir
from executorch.backends.qualcomm import qnn_preprocess
from executorch.backends.qualcomm.export_utils import make_quantizer
from executorch.backends.qualcomm.python import PyQnnManagerAdaptor
from executorch.backends.qualcomm.quantizer.quantizer import ModuleQConfig, QuantDtype
from executorch.backends.qualcomm.serialization import qc_schema, qc_schema_serialize
from executorch.backends.qualcomm.utils import utils as qnn
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.program import _program
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils import _pytree as pytree
from torchao.quantization import pt2e
from torchao.quantization.pt2e import quantize_pt2e

from .errors import Refusal

PINNED = "1.5.1"
HOOKS = [
    (exir.EdgeProgramManager, "to_backend"),
    (qnn_preprocess.QnnBackend, "preprocess_multimethod"),
    (qnn_preprocess, "get_qnn_pass_manager_cls"),
    (qnn, "get_qnn_pass_manager_cls"),
    (qnn, "disable_mkldnn_on_amd"),
    (_program, "_sanity_check_graph_for_non_decomp_ops"),
    (quantize_pt2e, "constant_fold"),
    (quantize_pt2e, "_quant_node_constraint"),
]
BACKENDS = {"htp": "kHtpBackend", "lpai": "kLpaiBackend"}
STAMP, HIDDEN_HANDLE = "layerscope_", "layerscope_handle"

OnEdge = Callable[[ExportedProgram], None]
OnPartition = Callable[[ExportedProgram, bool], None]


@functools.cache
def prepare() -> None:
    """Probes the hooks. Call it before running any model."""
    missing = [name for owner, name in HOOKS if not hasattr(owner, name)]
    if missing:
        raise incompatible(f"it has no {', '.join(missing)}")
    # Lowering does this anyway. Done first, results do not depend on what ran before.
    qnn.disable_mkldnn_on_amd()


def incompatible(finding: str) -> Refusal:
    return Refusal(
        f"Layerscope cannot follow ExecuTorch {metadata.version('executorch')}: {finding}. "
        f"Install executorch=={PINNED}, or unset LAYERSCOPE_PYTHON."
    )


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


@contextlib.contextmanager
def after_preprocessing(passes: str, change: Callable[[torch.fx.Graph], None]) -> Iterator[None]:
    """Changes each partition's graph between the backend's last pass and its op builders."""
    manager = qnn.get_qnn_pass_manager_cls(backend_type(passes))
    pipeline = manager.transform_for_preprocess_pipeline

    def changing(self: Any, program: ExportedProgram, *args: Any, **kwargs: Any) -> Any:
        module = pipeline(self, program, *args, **kwargs)
        change(module.graph)
        return module

    with mock.patch.object(manager, "transform_for_preprocess_pipeline", changing):
        yield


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
    return {
        "handle": node.meta.get(HIDDEN_HANDLE, node.meta.get("debug_handle")),
        "encoding": encoding,
        "axes": node.meta.get("axis_order") or None,
        "deviceNames": dict(node.meta.get("qnn_tensor_name", {})),
        "stamps": stamps(node),
    }


def backend_type(backend: str) -> Any:
    return qc_schema.QnnExecuTorchBackendType[BACKENDS[backend]]


@dataclass
class Settings:
    """What may differ from module to module."""

    precision: str
    per_channel_conv: bool
    per_channel_linear: bool
    observer: str


def quantizer(
    whole: Settings,
    parts: list[tuple[Callable[[Node], bool], Settings]],
    annotations: list[Any],
    unquantized: list[str],
    backend: str,
    soc: str,
) -> Any:
    def config(settings: Settings) -> Any:
        return ModuleQConfig(
            QuantDtype[f"use_{settings.precision}"],
            is_conv_per_channel=settings.per_channel_conv,
            is_linear_per_channel=settings.per_channel_linear,
            act_observer=getattr(pt2e, settings.observer),
        )

    made = make_quantizer(
        QuantDtype[f"use_{whole.precision}"],
        custom_annotations=annotations,
        per_channel_conv=whole.per_channel_conv,
        per_channel_linear=whole.per_channel_linear,
        act_observer=getattr(pt2e, whole.observer),
        submodule_qconfig_list=[(test, config(settings)) for test, settings in parts],
        backend=backend_type(backend),
        soc_model=soc,
    )
    made.add_discard_nodes(unquantized)
    return made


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


def compiled_tensors(pte: bytes) -> Iterator[tuple[int, str, float, int, int]]:
    """Instruction, name, scale, zero point and bytes of each output of the context binaries."""
    program = deserialize_pte_binary(pte).program
    plans = program.execution_plan
    plan = next((plan for plan in plans if plan.name == "forward"), plans[0])
    for index, instruction in enumerate(plan.chains[0].instructions):
        if not hasattr(instruction.instr_args, "delegate_index"):
            continue
        delegate = plan.delegates[instruction.instr_args.delegate_index]
        if delegate.id != "QnnBackend":
            continue
        binary = program.backend_delegate_data[delegate.processed.index].data
        manager = PyQnnManagerAdaptor.QnnManager(
            harmless_spec(bytes(delegate.compile_specs[0].value)), bytes(binary)
        )
        try:
            # This reads the binary's table of tensors, and loads no graph.
            if manager.InitBackend().value != 0 or manager.InitContextCache().value != 0:
                raise Refusal("This SDK cannot read its context binary. Use the one that made it.")
            for graph in manager.GetGraphNames():
                manager.AllocateTensor(graph)
                for tensor in manager.GetGraphOutputs(graph):
                    scale, offset = next(iter(tensor.GetEncodings().data), (0, 0))
                    bits = re.search(r"\d+$", tensor.GetDataType().name)
                    size = math.prod(map(int, tensor.GetDims())) * int(bits[0] if bits else 32) // 8
                    yield index, tensor.GetName(), float(scale), -int(offset), size
        finally:
            manager.Destroy()


def harmless_spec(spec: bytes) -> bytes:
    """A compile spec without the libraries to load and the folders to write that it may name."""
    options = qc_schema_serialize.flatbuffer_to_option(spec)
    options.library_path = ""
    options.op_package_options = qc_schema.QnnExecuTorchOpPackageOptions()
    options.saver = False
    return bytes(qc_schema_serialize.option_to_flatbuffer(options))


def fold_quantized_constants(module: torch.fx.GraphModule) -> None:
    """The step that `convert_pt2e(fold_quantize=False)` leaves out."""
    quantize_pt2e.constant_fold(module, quantize_pt2e._quant_node_constraint)


@dataclass
class Compiled:
    program: bytes
    handles_by_instruction: dict[int, int | list[int]]


class NotCompiling(Exception):
    """Ends a lowering once its graphs are known."""


def lpai_arguments(lpai: dict[str, Any]) -> dict[str, Any]:
    client, affinity = (
        qc_schema.QnnExecuTorchLpaiClientPerf,
        qc_schema.QnnExecuTorchLpaiCoreAffinity,
    )
    return {
        "fps": lpai["fps"],
        "ftrt_ratio": lpai["ftrtRatio"],
        "client_perf_type": client.kRealTime if lpai["realTime"] else client.kNonRealTime,
        "affinity": affinity.kHard if lpai["hardAffinity"] else affinity.kSoft,
        "core_selection": lpai["cores"],
        "target_env": qc_schema.QnnExecuTorchLpaiTargetEnv[f"k{lpai['environment'].title()}"],
    }


def compile_specs(lpai: dict[str, Any] | None, soc: str, fp16: bool, dump: bool) -> Any:
    """For LPAI's compiler if it has options, or else for HTP's."""
    if lpai:
        backend = qnn.generate_lpai_compiler_spec(**lpai_arguments(lpai))
    else:
        backend = qnn.generate_htp_compiler_spec(use_fp16=fp16)
    return qnn.generate_qnn_executorch_compiler_spec(
        qc_schema.QcomChipset[soc], backend, dump_intermediate_outputs=dump
    )


def lower(
    module: torch.fx.GraphModule,
    inputs: tuple[torch.Tensor, ...],
    on_edge: OnEdge,
    on_partition: OnPartition,
    passes: str,
    cpu_nodes: list[str],
    compiling: bool,
    direct: bool,
    **spec: Any,
) -> Compiled | None:
    """Lowers with the passes of one backend and the compiler of the same or another."""
    pass_manager = qnn.get_qnn_pass_manager_cls(backend_type(passes))
    skipped = set(cpu_nodes)
    try:
        with (
            with_passes_of(backend_type(passes)),
            leaving_on_cpu(skipped),
            watching(on_edge, on_partition, pass_manager, compiling) as fired,
        ):
            edge = qnn.to_edge_transform_and_lower_to_qnn(
                module, inputs, compile_specs(**spec), skip_node_id_set=skipped
            )
    except NotCompiling:
        return None
    delegated = any("call_delegate" in n.name for n in edge.exported_program().graph.nodes)
    if "edge" not in fired or (delegated and "partitions" not in fired):
        raise incompatible("its lowering no longer passes through the functions that are watched")
    if not compiling:
        return None
    # In direct mode the inputs and outputs are in memory that is shared with the DSP.
    planning = MemoryPlanningPass(alloc_graph_input=not direct, alloc_graph_output=not direct)
    program = edge.to_executorch(
        exir.ExecutorchBackendConfig(memory_planning_pass=planning, segment_alignment=256)
    )
    return Compiled(program.buffer, program.debug_handle_map["forward"])


@contextlib.contextmanager
def leaving_on_cpu(skipped: set[str]) -> Iterator[None]:
    """Lets `skip_node_id_set` hold operators with weights, which ExecuTorch 1.5.1 cannot lower."""
    to_backend = exir.EdgeProgramManager.to_backend
    check = _program._sanity_check_graph_for_non_decomp_ops

    # A skipped node's weights would be delegated all the same, and QNN cannot compile that.
    def with_their_weights(manager: Any, *args: Any, **kwargs: Any) -> Any:
        for node in reversed(manager.exported_program().graph.nodes):
            if node.meta.get("bypass_node") and all(user.name in skipped for user in node.users):
                del node.meta["bypass_node"]
                skipped.add(node.name)
        return to_backend(manager, *args, **kwargs)

    # Every linear would have to be delegated, though the runtime has a kernel for it.
    def lenient(name: str, program: Any, ops: Any, applies: Any, **options: Any) -> None:
        def must_be_delegated(node: Node) -> bool:
            exempt = node.name in skipped and "aten.linear.default" in str(node.target)
            return not exempt and (applies is None or applies(node))

        check(name, program, ops, must_be_delegated, **options)

    with (
        mock.patch.object(exir.EdgeProgramManager, "to_backend", with_their_weights),
        mock.patch.object(_program, "_sanity_check_graph_for_non_decomp_ops", lenient),
    ):
        yield


@contextlib.contextmanager
def with_passes_of(backend: Any) -> Iterator[None]:
    """Lowers with one backend's passes, whichever backend compiles."""
    passes = qnn.get_qnn_pass_manager_cls(backend)
    with (
        mock.patch.object(qnn, "get_qnn_pass_manager_cls", lambda _: passes),
        mock.patch.object(qnn_preprocess, "get_qnn_pass_manager_cls", lambda _: passes),
    ):
        yield


@contextlib.contextmanager
def watching(
    on_edge: OnEdge,
    on_partition: OnPartition,
    pass_manager: Any,
    compiling: bool,
) -> Iterator[set[str]]:
    to_backend = exir.EdgeProgramManager.to_backend
    preprocess = qnn_preprocess.QnnBackend.preprocess_multimethod
    fired = set()

    # A partitioner would be too late: it sees fake weights.
    def watch_edge(manager: Any, *args: Any, **kwargs: Any) -> Any:
        fired.add("edge")
        on_edge(manager.exported_program())
        return to_backend(manager, *args, **kwargs)

    # Preprocessing changes the partitions in place: layouts, requantization and tensor names.
    def watch_partitions(programs: dict[str, list[ExportedProgram]], specs: Any) -> Any:
        fired.add("partitions")
        for program in programs["forward"]:
            # Two partitions may give one name to different tensors, and upstream's map from names
            # to handles then aborts the lowering. It skips nodes that have no handle.
            for node in program.graph.nodes:
                node.meta[HIDDEN_HANDLE] = node.meta.pop("debug_handle", None)
            on_partition(program, False)
        result = preprocess(programs, specs) if compiling else None
        for program in programs["forward"]:
            if not compiling:
                for node in program.graph.nodes:
                    node.meta.pop("axis_order", None)
                pass_manager().transform_for_preprocess_pipeline(program)
            on_partition(program, True)
        if not compiling:
            raise NotCompiling
        return result

    with (
        mock.patch.object(exir.EdgeProgramManager, "to_backend", watch_edge),
        mock.patch.object(qnn_preprocess.QnnBackend, "preprocess_multimethod", watch_partitions),
    ):
        yield fired
