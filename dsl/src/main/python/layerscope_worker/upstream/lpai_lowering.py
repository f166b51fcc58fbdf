"""What lowering for LPAI and its rehearsal add to ExecuTorch's. Scripts carry copies of these."""

import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from executorch.backends.qualcomm._passes import LpaiPartitionFallbackSupport
from executorch.backends.qualcomm.builders.node_visitor import dq_ops, q_ops
from executorch.backends.qualcomm.partition import qnn_partitioner
from executorch.exir.dialects._ops import ops
from torch.fx import Graph, GraphModule, Node

from .qnn_options import has_cpu_kernel


@contextlib.contextmanager
def joining_cpu_neighbours() -> Iterator[None]:
    """Mends LPAI's pass, which puts quantizes around the CPU's operators.

    Its own last step fails wherever such an operator reads a float, an integer or a weight, and
    wherever a result of LPAI has several readers on the CPU.
    """
    quantize_inputs = LpaiPartitionFallbackSupport.preserve_io_qdq

    def begin(support: Any, module: GraphModule) -> None:
        fill_by_shape(module.graph)
        quantize_inputs(support, module)

    def tidy(_: Any, module: GraphModule, *__: Any) -> None:
        drop_rounding_on_cpu(module.graph)
        module.graph.eliminate_dead_code()
        leave_lpai_once(module.graph)
        separate_casts(module.graph)
        module.graph.eliminate_dead_code()

    with mock.patch.multiple(
        LpaiPartitionFallbackSupport, preserve_io_qdq=begin, handle_back_to_back_nodes=tidy
    ):
        yield


def fill_by_shape(graph: Graph) -> None:
    """Turns `full_like` into `full`, since a partition cannot have an input that it never reads."""
    for node in graph.find_nodes(op="call_function", target=ops.edge.aten.full_like.default):
        value = node.meta["val"]
        if all(isinstance(length, int) for length in value.shape):
            node.target = ops.edge.aten.full.default
            node.args, node.kwargs = (list(value.shape), node.args[1]), {"dtype": value.dtype}
    graph.eliminate_dead_code()


def separate_casts(graph: Graph) -> None:
    """Each use of a weight gets its own cast of the zero points, for it may be in any partition."""
    for node in [one for one in graph.nodes if is_cast(one) and one.meta.get("bypass_node")]:
        for reader in list(node.users)[1:]:
            with graph.inserting_before(reader):
                reader.replace_input_with(node, graph.node_copy(node))


def drop_rounding_on_cpu(graph: Graph) -> None:
    """An operator on the CPU reads an input, or another such operator's result, as it is."""
    for node in graph.nodes:
        on_cpu = node.meta.get("fallback_node") and node.target not in q_ops | dq_ops
        for read in node.all_input_nodes if on_cpu or node.op == "output" else []:
            # Each of two neighbours has been given a pair of its own.
            source = read
            while source.target in dq_ops and source.args[0].target in q_ops:
                source = source.args[0].args[0]
            origin = source.args[0] if source.target is operator.getitem else source
            if origin.op == "placeholder" or origin.meta.get("fallback_node"):
                node.replace_input_with(read, source)


def leave_lpai_once(graph: Graph) -> None:
    """A result that the CPU reads gets one quantize, through which all its readers go.

    Preprocessing folds each quantize into its source, and a partition cannot return a tensor twice.
    """
    for node in list(graph.nodes):
        exits = [one for one in node.users if one.target in q_ops and one.meta.get("bypass_node")]
        if not exits:
            continue
        first, *others = sorted(exits)
        for other in others:
            other.replace_all_uses_with(first)
        for reader in [one for one in node.users if one not in exits]:
            with graph.inserting_before(reader):
                again = graph.node_copy(next(iter(first.users)))
            again.meta = {"val": node.meta["val"], "bypass_node": True}
            reader.replace_input_with(node, again)


def why_not_on_lpai(node: Node, taken: list[str], inputs: Sequence[str]) -> str:
    """`operator`, `integer` or `float`, for what LPAI lacks of a node; or else nothing."""
    if getattr(node.target, "namespace", "") not in ("aten", "dim_order_ops") or is_cast(node):
        return ""  # Also a quantize, a getitem, and an operator of an op package.
    name = getattr(node.target, "_opname", "")
    if name not in taken or (name == "convolution" and node.meta["val"].dim() > 4):
        return "operator"
    items = [user for user in node.users if user.target is operator.getitem]
    results = [one for one in items or [node] if one.users]
    if not all(map(is_float, results)):
        return "integer"
    # An exponent and a batch norm's statistics stay in float, and the builders see to them.
    operands = [one for one in node.all_input_nodes if is_float(one) and not is_stored(one, inputs)]
    quantized = ("quant_attrs" in one.meta or one.target in dq_ops for one in (*operands, *results))
    return "" if all(quantized) else "float"


def only_serves_the_cpu(
    node: Node, taken: list[str], inputs: Sequence[str], constants: set[Node]
) -> bool:
    """Whether it is a cast for or from the CPU, or prepares a constant for it."""

    def lacked(one: Any) -> bool:
        own = one.args[0] if one.target is operator.getitem else one
        return bool(why_not_on_lpai(own, taken, inputs) or own.meta.get("not_on_lpai"))

    sources = [one.args[0] if one.target in dq_ops else one for one in node.all_input_nodes]
    for_cpu = (
        node.op == "call_function"
        and (node in constants or is_cast(node))
        and all(
            lacked(user) or only_serves_the_cpu(user, taken, inputs, constants)
            for user in node.users
        )
    )
    return for_cpu or (is_cast(node) and any(map(lacked, sources)))


def constant_nodes(graph: Graph, variables: Sequence[str]) -> set[Node]:
    """Those that depend on none of these inputs and buffers."""
    found: set[Node] = set()
    for node in graph.nodes:
        if node.name not in variables and found.issuperset(node.all_input_nodes):
            found.add(node)
    return {node for node in found if node.target not in dq_ops}


def is_cast(node: Node) -> bool:
    return getattr(node.target, "_opname", "") in ("_to_copy", "_to_dim_order_copy")


def is_stored(node: Any, inputs: Sequence[str]) -> bool:
    return node.op in ("placeholder", "get_attr") and node.name not in inputs


def is_float(node: Node) -> bool:
    return getattr(node.meta.get("val"), "dtype", None) == torch.float32


@contextlib.contextmanager
def taking_only(taken: list[str]) -> Iterator[None]:
    """Keeps from HTP, in a rehearsal, the nodes that LPAI would not take."""
    is_supported = qnn_partitioner.QnnOperatorSupport.is_node_supported
    kept_whole = qnn_partitioner.get_skip_decomp_table()

    @functools.cache
    def constants_of(graph: Graph, program: Any) -> set[Node]:
        signature = program.graph_signature
        written = signature.buffers_to_mutate.values()
        state = [name for name, buffer in signature.inputs_to_buffers.items() if buffer in written]
        return constant_nodes(graph, [*signature.user_inputs, *state])

    def on_both(support: Any, modules: Any, node: Node) -> bool:
        # LPAI's pass asks first. The partitioner then finds its answer on the node.
        if node.op == "call_function" and not support.is_qnn_partitioner:
            program = next(iter(support.node_visitors.values())).edge_program
            inputs = program.graph_signature.user_inputs
            reason = why_not_on_lpai(node, taken, inputs)
            if reason or only_serves_the_cpu(
                node, taken, inputs, constants_of(node.graph, program)
            ):
                node.meta["not_on_lpai"] = reason or "follows"
                return False
        return bool(is_supported(support, modules, node))

    # ExecuTorch keeps some operators whole for QNN. The CPU can run the others only in parts.
    needed = [
        op
        for op in kept_whole
        if op.namespace != "aten" or op._opname in taken or has_cpu_kernel(op)
    ]
    with (
        mock.patch.object(qnn_partitioner.QnnOperatorSupport, "is_node_supported", on_both),
        mock.patch.object(qnn_partitioner, "get_skip_decomp_table", lambda: needed),
    ):
        yield
