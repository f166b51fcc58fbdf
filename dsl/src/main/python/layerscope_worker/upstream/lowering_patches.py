"""Speed patches for ExecuTorch's own code, whose time grows with the nodes of a large graph."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from executorch.backends.qualcomm.builders import utils as builders
from executorch.exir import passes
from executorch.exir.pass_base import PassResult
from executorch.exir.passes import memory_format_ops_pass
from executorch.exir.passes.remove_mixed_type_operators import RemoveMixedTypeOperators
from torch._subclasses import FakeTensorMode
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e import prepare

KNOWN_EXECUTORCH = "1.5."
POSITIONS, DECOMPOSED = "_layerscope_positions", "_layerscope_decomposed"


def install() -> None:
    # Each of these passes runs the whole graph on fake tensors, and most graphs need none of them.
    needs: dict[Any, Callable[[Node], bool]] = {
        passes.NormalizeTransposePass: lambda node: node.target is torch.ops.aten.t.default,
        passes.ReplaceBrokenOpsWithFunctionalOpsPass: lambda n: getattr(n.target, "is_view", False),
        passes.ScalarToTensorPass: takes_a_number_for_a_tensor,
        passes.SymToTensorPass: takes_a_number_for_a_tensor,
        RemoveMixedTypeOperators: mixes_types,
        passes.MemoryFormatOpsPass: lambda n: n.target in memory_format_ops_pass.DimOrderOpsMap,
    }
    for kind, test in needs.items():
        kind.call = only_if(test, kind.call)
    # Each of these makes a dictionary of all constants, and is asked about every node many times.
    for name, input_kind in (
        ("is_param", InputKind.PARAMETER),
        ("is_buffer", InputKind.BUFFER),
        ("is_lifted_tensor_constant", InputKind.CONSTANT_TENSOR),
    ):
        setattr(builders, name, functools.partial(is_input_of, input_kind))
    ExportedProgram.run_decompositions = unless_done(ExportedProgram.run_decompositions)  # type: ignore[method-assign]
    FakeTensorMode._validate_cache_key = also_for_quantizing(FakeTensorMode._validate_cache_key)  # type: ignore[method-assign]
    # A concat's observer is given the graph, which would be copied twice and then dropped.
    prepare._get_observer_kwargs = lambda spec: dict(vars(spec))


def has_subgraphs(module: torch.nn.Module) -> bool:
    return any(isinstance(child, GraphModule) for child in module.children())


def only_if(is_needed: Callable[[Node], bool], call: Any) -> Any:
    @functools.wraps(call)
    def skipping(self: Any, module: GraphModule) -> Any:
        operators = (node for node in module.graph.nodes if node.op == "call_function")
        if has_subgraphs(module) or any(map(is_needed, operators)):
            return call(self, module)
        return PassResult(module, False)

    return skipping


def tensor_arguments(node: Node) -> list[Any]:
    """The values of the arguments that its operator declares as tensors."""
    declared = getattr(getattr(node.target, "_schema", None), "arguments", [])
    given = dict(zip((one.name for one in declared), node.args, strict=False)) | dict(node.kwargs)
    found = (given.get(one.name) for one in declared if isinstance(one.type, torch.TensorType))
    return [one.meta.get("val") if isinstance(one, Node) else one for one in found]


def takes_a_number_for_a_tensor(node: Node) -> bool:
    return not all(isinstance(value, torch.Tensor) for value in tensor_arguments(node))


def mixes_types(node: Node) -> bool:
    if getattr(node.target, "_opname", "") not in ("add", "sub", "mul", "div", "minimum"):
        return False
    return any(getattr(value, "dtype", None) != torch.float32 for value in tensor_arguments(node))


def is_input_of(kind: InputKind, program: ExportedProgram, node: Node) -> bool:
    """Passes edit the list of inputs, so a position that is remembered is checked before use."""
    if node.op != "placeholder":
        return False
    signature = program.graph_signature
    specs, at = signature.input_specs, vars(signature).get(POSITIONS, {}).get(node.name)
    if at is None or at >= len(specs) or specs[at].arg.name != node.name:
        vars(signature)[POSITIONS] = {spec.arg.name: i for i, spec in enumerate(specs)}
        at = vars(signature)[POSITIONS].get(node.name)
    return at is not None and specs[at].kind == kind


def unless_done(decompose: Any) -> Any:
    """Lowering traces the graph three times, the last time mostly with nothing to decompose."""

    @functools.wraps(decompose)
    def skipping(program: ExportedProgram, table: Any = None, *args: Any, **kwargs: Any) -> Any:
        done, module = vars(program).get(DECOMPOSED, 0), program.graph_module
        if done == 2 and table is not None and not has_subgraphs(module):
            operators = {node.target for node in module.graph.nodes if node.op == "call_function"}
            if not any(operator in table for operator in operators):
                return program
        result = decompose(program, table, *args, **kwargs)
        vars(result)[DECOMPOSED] = done + 1
        return result

    return skipping


def also_for_quantizing(validate: Any) -> Any:
    """PyTorch remembers the shapes that an operator gives, but only for its own operators."""

    def lenient(mode: Any, operator: Any, *args: Any) -> None:
        if getattr(operator, "namespace", "") != "quantized_decomposed":
            validate(mode, operator, *args)

    return lenient
