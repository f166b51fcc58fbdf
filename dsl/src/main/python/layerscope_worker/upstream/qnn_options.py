"""The options of a lowering, as ExecuTorch takes them. Scripts carry copies of these functions."""

import contextlib
import inspect
import itertools
import operator
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from executorch import exir
from executorch.backends.qualcomm import qnn_preprocess
from executorch.backends.qualcomm._passes import convert_linear_to_conv2d
from executorch.backends.qualcomm._passes.build_quant_io import BuildQuantIo
from executorch.backends.qualcomm.partition import qnn_partitioner
from executorch.backends.qualcomm.serialization import qc_schema
from executorch.backends.qualcomm.utils import utils as qnn
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.exir.program import _program
from torch.fx import GraphModule, Node
from torch.fx.passes.infra.partitioner import Partition

from .. import requests


def lpai_arguments(options: dict[str, Any], environment: str) -> dict[str, Any]:
    client, affinity = (
        qc_schema.QnnExecuTorchLpaiClientPerf,
        qc_schema.QnnExecuTorchLpaiCoreAffinity,
    )
    return {
        "fps": options["fps"],
        "ftrt_ratio": options["ftrtRatio"],
        "client_perf_type": client.kRealTime if options["realTime"] else client.kNonRealTime,
        "affinity": affinity.kHard if options["hardAffinity"] else affinity.kSoft,
        "core_selection": options["cores"],
        "target_env": qc_schema.QnnExecuTorchLpaiTargetEnv[f"k{environment.title()}"],
    }


def backend_call(options: requests.Lowering) -> tuple[str, dict[str, Any]]:
    """ExecuTorch's function for the backend's options, and its arguments."""
    if options["lpai"]:
        return "generate_lpai_compiler_spec", lpai_arguments(**options["lpai"])
    if options["backend"] == "gpu":
        return "generate_gpu_compiler_spec", {}
    arguments: dict[str, Any] = {"use_fp16": options["fp16"]}
    if "sharedWeights" in options["choices"]:
        arguments["use_weight_sharing"] = True
    if mode := options["choices"].get("performance"):
        name = "kHtp" + mode.title().replace("_", "")
        arguments["htp_performance_mode"] = qc_schema.QnnExecuTorchHtpPerformanceMode[name]
    return "generate_htp_compiler_spec", arguments


def spec_arguments(choices: dict[str, Any]) -> dict[str, Any]:
    """The further arguments of generate_qnn_executorch_compiler_spec."""
    packages = [
        qc_schema.QnnExecuTorchOpPackageInfo(
            op_package_name=package["name"],
            op_package_path=package["library"],
            interface_provider=package["name"] + "InterfaceProvider",
            target=qc_schema.QnnExecuTorchOpPackageTarget[package["target"]],
            custom_op_name=package["operator"],
            qnn_op_type_name=package["type"],
            platform=qc_schema.QnnExecuTorchOpPackagePlatform[package["platform"]],
        )
        for package in choices.get("opPackages", [])
    ]
    return {
        "online_prepare": "onlinePrepare" in choices,
        "shared_buffer": "sharedBuffers" in choices,
        "op_package_options": qc_schema.QnnExecuTorchOpPackageOptions(packages),
    }


def pass_arguments(module: GraphModule, backend: Any, choices: dict[str, Any]) -> dict[str, Any]:
    """The `passes_job` and the `dep_table` of a lowering."""
    manager = qnn.get_qnn_pass_manager_cls(backend)
    jobs = manager.get_capture_program_passes()
    order = manager.get_passes_dependency_for_capture_program()
    known = {one.__name__: one for one in jobs}
    inputs = {node.name for node in module.graph.find_nodes(op="placeholder")}

    def type_of_codes(node: Node) -> torch.dtype | None:
        outside = node.name in inputs or any(user.op == "output" for user in node.users)
        encoding = node.meta.get("quant_attrs", {})
        if not outside or "scale" not in encoding or not node.meta["val"].is_floating_point():
            return None
        if encoding["quant_max"] <= 255:
            return torch.int8 if encoding["quant_min"] < 0 else torch.uint8
        return torch.int16 if encoding["quant_min"] < 0 else torch.uint16

    settings = [(one["name"], one["active"], one["settings"]) for one in choices.get("passes", [])]
    if "linearAsConv" in choices:
        settings.append(("ConvertLinearToConv2d", True, {}))
    if "integerIo" in choices:
        settings.append(("TagQuantIO", True, {"get_quant_io_dtype_fn": type_of_codes}))
    for which, active, arguments in settings:
        if isinstance(which, type):
            jobs[which] = {"args_kwargs_defaults": {}}
            order[which] = [known["FoldQDQ"]]
            order[known["ResolveDebugHandle"]].append(which)
            jobs.move_to_end(known["ResolveDebugHandle"])
        job = jobs[known.get(which, which)]
        job["activate"] = active
        job["args_kwargs_defaults"] |= arguments
    return {"passes_job": jobs, "dep_table": order}


def passes_by_method(modules: dict[str, Any], backend: Any, choices: Any) -> dict[str, Any]:
    """As `pass_arguments`, for a program with several methods."""
    each = {method: pass_arguments(own, backend, choices) for method, own in modules.items()}
    return {
        key: {method: own[key] for method, own in each.items()}
        for key in ("passes_job", "dep_table")
    }


def left_on_cpu(recipe: requests.Recipe) -> tuple[set[str], set[str]]:
    """The `skip_node_id_set` and the `skip_node_op_set` of a lowering."""
    ops = {op: getattr(torch.ops.aten, op).overloads() for op in recipe.get("cpuOps", [])}
    return set(recipe.get("cpuNodes", [])), {f"aten.{op}.{one}" for op in ops for one in ops[op]}


def backend_config(planned: bool, shared_state: bool = False, state: bool = False) -> Any:
    """Inputs and outputs are not `planned` where they lie in memory that the DSP shares."""
    return exir.ExecutorchBackendConfig(
        passes=[*([InitializedMutableBufferPass([""])] if state else []), BuildQuantIo()],
        memory_planning_pass=MemoryPlanningPass(
            alloc_graph_input=planned,
            alloc_graph_output=planned,
            share_mutable_buffers=shared_state,
        ),
        emit_mutable_buffer_names=shared_state,
        segment_alignment=256,
    )


@contextlib.contextmanager
def in_parts(count: int, refusal: type[Exception] = ValueError) -> Iterator[None]:
    """Cuts the delegated operators, in their order, into `count` partitions of about one size."""
    generate = qnn_partitioner.QnnPartitioner.generate_partitions

    def cutting(partitioner: Any, program: Any) -> list[Partition]:
        whole = {node: one.id for one in generate(partitioner, program) for node in one.nodes}
        computed = set(program.graph_signature.user_inputs)
        for node in program.graph.nodes:
            if any(source.name in computed for source in node.all_input_nodes):
                computed.add(node.name)

        def follows(node: Node) -> bool:
            return node.target is operator.getitem or ".quantize_" in str(node.target)

        anchors = [
            node
            for node in program.graph.nodes
            if node in whole and node.name in computed and "quantize_" not in str(node.target)
            if not follows(node)
        ]
        if len(anchors) < count:
            raise refusal(f"split({count}) needs as many operators; QNN has {len(anchors)}.")
        part = {node: index * count // len(anchors) for index, node in enumerate(anchors)}
        for node in program.graph.nodes:
            if node in whole and follows(node) and node.args[0] in part:
                part[node] = part[node.args[0]]
        groups: dict[tuple[int, int], list[Node]] = {}
        for node in (node for node in reversed(program.graph.nodes) if node in whole):
            # Weights and other constants go with their first reader.
            part.setdefault(node, min((part[u] for u in node.users if u in part), default=0))
            groups.setdefault((part[node], whole[node]), []).append(node)
        return [Partition(index, groups[key]) for index, key in enumerate(sorted(groups))]

    with mock.patch.object(qnn_partitioner.QnnPartitioner, "generate_partitions", cutting):
        yield


def has_cpu_kernel(op: Any) -> bool:
    """Of an operator that ExecuTorch keeps whole for QNN."""
    names = "linear elu floor_divide reflection_pad1d reflection_pad2d scatter scatter_add stack"
    return getattr(op, "_opname", "") in names.split()


@contextlib.contextmanager
def leaving_on_cpu(skipped: set[str], ops: set[str]) -> Iterator[None]:
    """Lets skipped nodes and ops have weights, with which ExecuTorch 1.5.1 cannot lower them."""
    to_backend = exir.EdgeProgramManager.to_backend
    check = _program._sanity_check_graph_for_non_decomp_ops

    def is_skipped(node: Node) -> bool:
        named = node.name in skipped or getattr(node.target, "__name__", "") in ops
        return named or "fallback_node" in node.meta  # as LPAI's pass marks them

    # Such as a weight's dequantize, and the cast of its zero points.
    def decodes_weights(node: Node) -> bool:
        sources = (one for one in node.all_input_nodes if one.op == "call_function")
        return bool(node.meta.get("bypass_node")) and all(map(decodes_weights, sources))

    # A skipped node's weights would be delegated all the same, and QNN cannot compile that.
    def with_their_weights(manager: Any, *args: Any, **kwargs: Any) -> Any:
        for method in manager.methods:
            for node in reversed(manager.exported_program(method).graph.nodes):
                if decodes_weights(node) and all(map(is_skipped, node.users)):
                    del node.meta["bypass_node"]
                    node.meta["fallback_node"] = True
        return to_backend(manager, *args, **kwargs)

    # Each operator that is kept whole would have to be delegated, even if the runtime has a kernel.
    def lenient(name: str, program: Any, kept: Any, applies: Any, **options: Any) -> None:
        def must_be_delegated(node: Node) -> bool:
            exempt = is_skipped(node) and has_cpu_kernel(node.target)
            return not exempt and (applies is None or applies(node))

        check(name, program, kept, must_be_delegated, **options)

    with (
        mock.patch.object(exir.EdgeProgramManager, "to_backend", with_their_weights),
        mock.patch.object(_program, "_sanity_check_graph_for_non_decomp_ops", lenient),
    ):
        yield


def converts_linears(choices: dict[str, Any]) -> bool:
    named = (one["name"] for one in choices.get("passes", []) if one["active"])
    return "linearAsConv" in choices or "ConvertLinearToConv2d" in named


@contextlib.contextmanager
def converting_quantized_linears() -> Iterator[None]:
    """From 1.6, the pass refuses quantized weights, and wants to run ahead of the quantizer.

    Here it goes on taking them, so that a lowering option changes no encoding.
    """
    kind = convert_linear_to_conv2d.ConvertLinearToConv2d
    if "ops" not in inspect.signature(kind._reshape_weight_for_all_users).parameters:
        yield
        return
    reshape_floats, dequantizes = (
        kind._reshape_weight_for_all_users,
        convert_linear_to_conv2d.dq_ops,
    )
    kernels: dict[Node, Node] = {}

    def reshape(converter: Any, module: GraphModule, weight: Node, ops: Any) -> Any:
        if weight.target not in dequantizes:
            return reshape_floats(converter, module, weight, ops)
        codes = weight.all_input_nodes[0]
        if codes not in kernels:
            values = convert_linear_to_conv2d.get_parameter(codes, converter.edge_program)
            kernels[codes] = converter._register_tensor(module, codes, values[..., None, None])
        weight.replace_input_with(codes, kernels[codes])
        weight.meta["val"] = weight.meta["val"][..., None, None]
        if "affine" in str(weight.target):
            block: Any = weight.args[1]
            weight.update_arg(1, [*block, 1, 1])
        return weight

    with (
        mock.patch.object(convert_linear_to_conv2d, "dq_ops", ()),
        mock.patch.object(kind, "_reshape_weight_for_all_users", reshape),
    ):
        yield


@contextlib.contextmanager
def compiling_unequal_methods() -> Iterator[None]:
    """Methods share their context binaries, which they can only if they have equally many."""
    preprocess = qnn_preprocess.QnnBackend.preprocess_multimethod

    def in_groups(programs: dict[str, list[Any]], specs: Any) -> dict[str, Any]:
        together = len({len(own) for own in programs.values()}) == 1
        result: dict[str, Any] = {}
        for group in [programs] if together else [{m: own} for m, own in programs.items()]:
            result |= preprocess(group, {method: specs[method] for method in group})
        return result

    with mock.patch.object(qnn_preprocess.QnnBackend, "preprocess_multimethod", in_groups):
        yield


@contextlib.contextmanager
def ordering_outputs(backend: Any, refusal: type[Exception] = ValueError) -> Iterator[None]:
    """QNN returns tensors in the order of their nodes, which moved permutes may have changed."""
    manager = qnn.get_qnn_pass_manager_cls(backend)
    pipeline = manager.transform_for_preprocess_pipeline

    def ordering(*args: Any, **kwargs: Any) -> Any:
        module = pipeline(*args, **kwargs)
        outputs = module.graph.output_node().all_input_nodes
        for earlier, later in itertools.pairwise(outputs):
            if later < earlier and all(earlier < user for user in later.users):
                earlier.append(later)
            elif later < earlier and all(source < later for source in earlier.all_input_nodes):
                later.prepend(earlier)
        if outputs != sorted(outputs):
            raise refusal(
                "QNN would return the outputs in another order. "
                "Tap fewer layers at a time, or leave integerIo() out."
            )
        return module

    with mock.patch.object(manager, "transform_for_preprocess_pipeline", ordering):
        yield


@contextlib.contextmanager
def with_passes_of(backend: Any) -> Iterator[None]:
    """Lowers with one backend's passes, whichever backend compiles."""
    passes = qnn.get_qnn_pass_manager_cls(backend)
    with (
        mock.patch.object(qnn, "get_qnn_pass_manager_cls", lambda _=None: passes),
        mock.patch.object(qnn_preprocess, "get_qnn_pass_manager_cls", lambda _: passes),
    ):
        yield
