"""ExecuTorch's own lowering, with the hooks that show its graphs and its decisions."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, Protocol
from unittest import mock

import torch
from executorch import exir
from executorch.backends.qualcomm import qnn_preprocess
from executorch.backends.qualcomm._passes import ResolveDebugHandle
from executorch.backends.qualcomm.partition import common_defs, qnn_partitioner
from executorch.backends.qualcomm.serialization import qc_schema
from executorch.backends.qualcomm.utils import utils as qnn
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from .. import requests, upstream
from ..errors import Refusal
from . import lpai_lowering, qnn_options

METHOD, REASON, SUPPORTED = "layerscope_method", "layerscope_fallback", "layerscope_supported"


class Watcher(Protocol):
    def edge(self, method: str, program: ExportedProgram) -> None:
        """The graph after the backend's passes."""

    def fallback(self, method: str, node: str, reason: str, said: list[str]) -> None:
        """A node that QNN does not get, and what QNN printed about it."""

    def validating(self, node: Node) -> contextlib.AbstractContextManager[None]:
        """Stands around QNN's test of whether it takes a node."""

    def partition(self, method: str, program: ExportedProgram, preprocessed: bool) -> None:
        """A partition, before preprocessing and after it."""


@dataclasses.dataclass
class Compiled:
    program: bytes
    handles: dict[str, dict[int, int | list[int]]]  # by method and instruction
    state_writes: dict[str, list[int]]  # the instructions that copy a new state into its buffer


class NotCompiling(Exception):
    """Ends a lowering once its graphs are known."""


def compile_specs(options: requests.Lowering) -> Any:
    function, arguments = qnn_options.backend_call(options)
    return qnn.generate_qnn_executorch_compiler_spec(
        qc_schema.QcomChipset[options["soc"]],
        getattr(qnn, function)(**arguments),
        dump_intermediate_outputs=options["dump"],
        **qnn_options.spec_arguments(options["choices"]),
    )


def known_passes(backend: str) -> dict[str, list[str]]:
    """The name of each of a backend's passes, and those of its settings."""
    jobs = qnn.get_qnn_pass_manager_cls(upstream.backend_type(backend)).get_capture_program_passes()
    return {one.__name__: list(job["args_kwargs_defaults"]) for one, job in jobs.items()}


def lower(
    modules: dict[str, GraphModule],
    inputs: dict[str, tuple[torch.Tensor, ...]],
    dynamic_shapes: Any,
    has_state: bool,
    watcher: Watcher,
    options: requests.Lowering,
) -> Compiled | None:
    """Lowers with the passes of one backend and the compiler of the same or another."""
    backend, choices = upstream.backend_type(options["backend"]), options["choices"]
    skipped, ops = qnn_options.left_on_cpu(options["recipe"])
    passes = qnn_options.passes_by_method(modules, backend, choices)
    with contextlib.ExitStack() as hooks:
        hooks.enter_context(qnn_options.with_passes_of(backend))
        hooks.enter_context(qnn_options.leaving_on_cpu(skipped, ops))
        if "split" in choices:
            hooks.enter_context(qnn_options.in_parts(choices["split"], Refusal))
        hooks.enter_context(dumping_several_methods())
        hooks.enter_context(qnn_options.compiling_unequal_methods())
        hooks.enter_context(qnn_options.converting_quantized_linears())
        hooks.enter_context(lpai_lowering.joining_cpu_neighbours())
        if options["lpaiOps"] is not None:
            hooks.enter_context(lpai_lowering.taking_only(options["lpaiOps"]))
        fired = hooks.enter_context(watching(watcher, backend, options["compiling"]))
        try:
            edge = qnn.to_edge_transform_and_lower_to_qnn(
                modules,
                inputs,
                compile_specs(options),
                dynamic_shapes=dynamic_shapes,
                **passes,
                skip_node_id_set=skipped,
                skip_node_op_set=ops,
                skip_mutable_buffer="stateOnCpu" in options["recipe"],
            )
        except NotCompiling:
            return None
    nodes = (node for method in modules for node in edge.exported_program(method).graph.nodes)
    delegated = any("call_delegate" in node.name for node in nodes)
    if "edge" not in fired or (delegated and "partitions" not in fired):
        raise upstream.incompatible(
            "its lowering no longer passes through the functions that are watched"
        )
    if not options["compiling"]:
        return None
    planned = not (options["direct"] or "sharedBuffers" in choices)
    program = edge.to_executorch(
        qnn_options.backend_config(planned, has_state and len(modules) > 1, has_state)
    )
    writes = {plan.name: state_writes(plan) for plan in program.executorch_program.execution_plan}
    return Compiled(program.buffer, program.debug_handle_map, writes)


def state_writes(plan: Any) -> list[int]:
    calls = (getattr(one.instr_args, "op_index", None) for one in plan.chains[0].instructions)
    return [
        index
        for index, op in enumerate(calls)
        if op is not None and plan.operators[op].name == "aten::copy_"
    ]


@contextlib.contextmanager
def dumping_several_methods() -> Iterator[None]:
    """The entry point refuses that for the sake of its map of handles, which is not used here."""
    read = qnn.flatbuffer_to_option

    def without_dump(spec: bytes) -> Any:
        return dataclasses.replace(read(spec), dump_intermediate_outputs=False)

    with mock.patch.object(qnn, "flatbuffer_to_option", without_dump):
        yield


def reason_for(support: Any, node: Node) -> str:
    """Which of the partitioner's tests a node failed."""
    op = getattr(node.target, "__name__", "")
    tests = {
        "boundary": node.meta.get("fallback_node", False),
        "skipped node": node.name in support.skip_node_id_set,
        "skipped op": op in support.skip_node_op_set,
        f"lpai {node.meta.get('not_on_lpai')}": "not_on_lpai" in node.meta,
        "unsupported": node.target in common_defs.not_supported_operator,
        "unimplemented": node.target in common_defs.to_be_implemented_operator,
        # These two came with ExecuTorch 1.6.
        "dtype": getattr(qnn_partitioner, "has_unsupported_dtype", lambda _: False)(node),
        "shape": getattr(qnn_partitioner, "has_data_dependent_shape", lambda _: False)(node),
        "no builder": op not in support.node_visitors,
    }
    return next((reason for reason, holds in tests.items() if holds), "rejected")


@contextlib.contextmanager
def watching(watcher: Watcher, backend: Any, compiling: bool) -> Iterator[set[str]]:
    to_backend = exir.EdgeProgramManager.to_backend
    preprocess = qnn_preprocess.QnnBackend.preprocess_multimethod
    is_supported = qnn_partitioner.QnnOperatorSupport.is_node_supported
    generate = qnn_partitioner.QnnPartitioner.generate_partitions
    fired = set()

    # A partitioner would be too late: it sees fake weights.
    def watch_edge(manager: Any, *args: Any, **kwargs: Any) -> Any:
        fired.add("edge")
        for method in manager.methods:
            program = manager.exported_program(method)
            # From 1.6, LPAI's pass adds its nodes after the handles are given out.
            if backend == upstream.backend_type("lpai"):
                ResolveDebugHandle().call(program.graph_module)
            for node in program.graph.nodes:
                node.meta[METHOD] = method
            watcher.edge(method, program)
        return to_backend(manager, *args, **kwargs)

    # LPAI's passes ask first, and the partitioner then only sees that they have decided.
    def watch_support(support: Any, modules: Any, node: Node) -> bool:
        with watcher.validating(node), upstream.native_errors() as said:
            supported: bool = is_supported(support, modules, node)
        node.meta[SUPPORTED] = supported
        if not supported and node.op == "call_function":
            reason = node.meta.setdefault(REASON, (reason_for(support, node), said))
            if METHOD in node.meta:
                watcher.fallback(node.meta[METHOD], node.name, *reason)
        return supported

    # From 1.6, the partitioner takes back partitions that read only constants.
    def watch_dropping(partitioner: Any, program: ExportedProgram) -> Any:
        partitions = generate(partitioner, program)
        taken = {node for partition in partitions for node in partition.nodes}
        for node in program.graph.nodes:
            if node.meta.get(SUPPORTED) and node not in taken and "getitem" not in node.name:
                watcher.fallback(node.meta[METHOD], node.name, "constant", [])
        return partitions

    # Preprocessing changes the partitions in place: layouts, requantization and tensor names.
    def watch_partitions(programs: dict[str, list[ExportedProgram]], specs: Any) -> Any:
        fired.add("partitions")
        every = [(method, program) for method, own in programs.items() for program in own]
        for method, program in every:
            # Two partitions may give one name to different tensors, and upstream's map from names
            # to handles then aborts the lowering. It skips nodes that have no handle.
            for node in program.graph.nodes:
                node.meta[upstream.HIDDEN_HANDLE] = node.meta.pop("debug_handle", None)
            watcher.partition(method, program, False)
        try:
            result = preprocess(programs, specs) if compiling else {}
        except Exception:
            for method, program in every:  # QNN's errors have the names that the nodes have now.
                with contextlib.suppress(Exception):
                    watcher.partition(method, program, True)
            raise
        for method, program in every:
            if not compiling:
                for node in program.graph.nodes:
                    node.meta.pop("axis_order", None)
                qnn.get_qnn_pass_manager_cls(backend)().transform_for_preprocess_pipeline(program)
            watcher.partition(method, program, True)
        if not compiling:
            raise NotCompiling
        return result

    with (
        mock.patch.object(exir.EdgeProgramManager, "to_backend", watch_edge),
        mock.patch.object(qnn_preprocess.QnnBackend, "preprocess_multimethod", watch_partitions),
        mock.patch.object(qnn_partitioner.QnnOperatorSupport, "is_node_supported", watch_support),
        mock.patch.object(qnn_partitioner.QnnPartitioner, "generate_partitions", watch_dropping),
    ):
        yield fired
