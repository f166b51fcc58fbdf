"""Patches that spare work and change no result. LAYERSCOPE_SPEED_PATCHES=off leaves them out."""

import contextlib
import functools
import operator
import types
import typing
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
import yaml
from torch._dynamo import functional_export
from torch._export import utils as export_utils
from torch._export.serde import serialize
from torch.export import exported_program
from torch.fx import GraphModule, graph_module

from ..versions import has_speed_patches

KNOWN_PYTORCH = "2.14."

# A factory may define operators, so this is cleared after it.
look_up_operators = functools.cache(getattr(export_utils, "_materialize_cpp_cia_ops", lambda: None))


def apply() -> bool:
    return has_speed_patches() and torch.__version__.startswith(KNOWN_PYTORCH)


def install() -> None:
    if not apply():
        return
    replacements: list[tuple[Any, str, Callable[[Any], Any]]] = [
        # Each copy of a graph would copy the whole history of each node, which nothing changes.
        (torch.fx.traceback.NodeSource, "__deepcopy__", lambda _: lambda self, _: self),
        # This looks up every operator, once for each of 40 namespaces and several times a lowering.
        (export_utils, "_materialize_cpp_cia_ops", lambda _: look_up_operators),
        # This reads the schema of every operator, just as often.
        (export_utils, "_check_valid_to_preserve", functools.cache),
        # Each decomposition registers kernels for hundreds of operators on twelve kinds of device.
        (exported_program, "_AUTOGRAD_ALIAS_BACKEND_KEYS_TO_OVERRIDE", of_usable_devices),
        (exported_program, "_BACKEND_KEYS_TO_OVERRIDE", of_usable_devices),
        (GraphModule, "recompile", unless_unchanged),
        (graph_module, "compile", lambda _: compile_graph_code),
        (functional_export, "_suggest_or_raise_constraint_violation", only_if_dynamic),
        (serialize, "typing", remembering_hints),
        # A lowering evaluates one annotation 70,000 times, and only typing's Callable caches it.
        (torch._ops, "Callable", lambda _: typing.Callable),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement(getattr(owner, name, None)))


def parsing_yaml_in_c() -> contextlib.AbstractContextManager[Any]:
    """Loading ExecuTorch reads its table of operators, which takes a second in pure Python."""
    if not (has_speed_patches() and yaml.__with_libyaml__):
        return contextlib.nullcontext()
    return mock.patch("ruamel.yaml.YAML.load", lambda _, text: yaml.load(text, yaml.CSafeLoader))


def of_usable_devices(keys: list[Any]) -> list[Any]:
    """A build of PyTorch without an accelerator has only CPU and meta tensors."""
    if torch.accelerator.current_accelerator() is not None:
        return keys
    return [key for key in keys if key.name.removeprefix("Autograd") in ("CPU", "Meta")]


def unless_unchanged(recompile: Callable[[GraphModule], Any]) -> Callable[[GraphModule], Any]:
    """Each of a hundred passes has the graph's code written twice, and few of them change it."""

    def skipping(module: GraphModule) -> Any:
        # Each module has a class of its own, which a copy does not share.
        then, code = vars(type(module)).get("_layerscope_compiled", ([], None))
        now = sources_of_code(module)
        same = len(now) == len(then) and all(map(operator.is_, now, then))
        if not same or any(isinstance(child, GraphModule) for child in module.children()):
            code = recompile(module)
            type(module)._layerscope_compiled = (sources_of_code(module), code)  # type: ignore[attr-defined]
        return code

    return skipping


def sources_of_code(module: GraphModule) -> list[Any]:
    """All that the code is written from. Each is immutable, so a change gives another object."""
    graph = module.graph
    found = [module, type(module).forward, graph, graph._codegen, *vars(graph._codegen).values()]
    for node in graph.nodes:
        found += (node, node.name, node.op, node.target, node.args, node.kwargs, node.type)
    return found


@functools.lru_cache(maxsize=4)
def bytecode_of(source: str) -> types.CodeType:
    return compile(source, "", "exec", dont_inherit=True)


def compile_graph_code(source: str, file: str, *_: Any, **__: Any) -> types.CodeType:
    """Many passes build a new graph, whose code is that of the last one under another file name."""

    def in_file(code: types.CodeType) -> types.CodeType:
        parts = (in_file(one) if isinstance(one, types.CodeType) else one for one in code.co_consts)
        return code.replace(co_filename=file, co_consts=tuple(parts))

    return in_file(bytecode_of(source))


def only_if_dynamic(check: Callable[..., None]) -> Callable[..., None]:
    """It builds guards for every weight, only to check the bounds of dynamic axes."""
    return lambda *args: check(*args) if args[-1] else None


def remembering_hints(module: Any) -> Any:
    """Loading a program evaluates the annotations of a class for each object of it."""
    hints: dict[type, dict[str, Any]] = {}

    def get_type_hints(kind: type, **where: Any) -> dict[str, Any]:
        if kind not in hints:
            hints[kind] = typing.get_type_hints(kind, **where)
        return hints[kind]

    return types.SimpleNamespace(**vars(module) | {"get_type_hints": get_type_hints})
