"""Writes each operator model of ExecuTorch's QNN tests into a folder, as NAME.pt2.

The inputs are those of the first test that quantizes the model. The tests cannot be imported,
since they need torchvision, so their class is run on a base that only takes notes.
"""

import ast
import contextlib
import inspect
import itertools
import operator
import random
import sys
import unittest
from pathlib import Path
from typing import Any

import suspects
import torch
from executorch.backends.qualcomm.quantizer.quantizer import QuantDtype
from executorch.backends.qualcomm.serialization.qc_schema import QnnExecuTorchBackendType
from executorch.backends.qualcomm.tests import models
from executorch.backends.qualcomm.utils import constants
from torch.utils import _pytree as pytree

TESTS = "TestQNNQuantizedOperator"
cases: dict[str, suspects.Case] = {}


class NoteTaker(unittest.TestCase):
    backend, soc_model, enable_x86_64 = "htp", "SM8850", True

    def get_qdq_module(self, module: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        all_tensors = all(isinstance(leaf, torch.Tensor) for leaf in pytree.tree_leaves(inputs))
        if type(module).__module__ == models.__name__ and all_tensors:
            cases.setdefault(type(module).__name__, (module, tuple(inputs)))
        return module

    def lower_module_and_test_output(self, *_: Any, **__: Any) -> None:
        """The benchmark does that."""


def collect() -> None:
    source = Path(inspect.getfile(models)).with_name("test_qnn_delegate.py")
    tests = next(
        statement
        for statement in ast.parse(source.read_text()).body
        if isinstance(statement, ast.ClassDef) and statement.name == TESTS
    )
    methods = [one for one in tests.body if isinstance(one, ast.FunctionDef)]
    names = vars(models) | vars(constants)
    names |= {module.__name__: module for module in (itertools, operator, random, unittest)}
    names |= {
        "QuantDtype": QuantDtype,
        "QnnExecuTorchBackendType": QnnExecuTorchBackendType,
        "get_backend_type": lambda _: QnnExecuTorchBackendType.kHtpBackend,
    }
    for method in (one for one in methods if one.name.startswith("test_")):
        method.decorator_list = []
        exec(compile(ast.Module([method], []), source, "exec"), names)
        torch.manual_seed(8)
        random.seed(8)
        # A test may go on to use parts of the harness that the note taker lacks.
        with contextlib.suppress(AttributeError, NameError, AssertionError, unittest.SkipTest):
            names[method.name](NoteTaker())


def main(folder: str, *only: str) -> None:
    collect()
    for name, (module, inputs) in (cases | suspects.cases()).items():
        if not only or name in only:
            inputs = pytree.tree_map_only(torch.Tensor, torch.clone, inputs)
            torch.export.save(torch.export.export(module.eval(), inputs), f"{folder}/{name}.pt2")


if __name__ == "__main__":
    main(*sys.argv[1:])
