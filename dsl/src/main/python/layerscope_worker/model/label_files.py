"""Labels in files. Numbers are a tensor, and anything else is JSON in a tensor of bytes."""

import json
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import torch

from .. import tensor_files
from ..tensor_files import Stored

TENSOR = "__tensor__"
WHOLE = (torch.bool, torch.uint8, torch.int32, torch.int64)


def as_tensor(label: Any) -> torch.Tensor | None:
    """A tensor of a type that Java knows, if the label consists of real numbers alone."""
    numbers = isinstance(label, list | tuple) and all(isinstance(n, int | float) for n in label)
    if numbers or isinstance(label, int | float | np.generic | np.ndarray):
        array = np.asarray(label)
        if array.dtype.kind not in "biuf":
            return None
        label = torch.tensor(array.astype(array.dtype.newbyteorder("="), order="C"))
    if not isinstance(label, torch.Tensor) or label.is_complex() or label.is_sparse:
        return None
    tensor = label.detach().cpu()
    return tensor if tensor.is_floating_point() or tensor.dtype in WHOLE else tensor.long()


def encode(value: Any) -> Any:
    if (tensor := as_tensor(value)) is not None:
        return {TENSOR: tensor.flatten().tolist(), **tensor_files.type_of(tensor)}
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else str(value)


def decode(value: dict[str, Any]) -> Any:
    if TENSOR not in value:
        return value
    return torch.tensor(value[TENSOR], dtype=getattr(torch, value["dtype"])).reshape(value["shape"])


def append(file: BinaryIO, label: Any) -> Stored | None:
    if label is None:
        return None
    if (tensor := as_tensor(label)) is not None:
        return tensor_files.append(file, tensor) | {"json": False}
    text = bytearray(json.dumps(label, default=encode, skipkeys=True).encode())
    return tensor_files.append(file, torch.frombuffer(text, dtype=torch.uint8)) | {"json": True}


def load(stored: Stored) -> Any:
    tensor = tensor_files.load(stored).clone()
    return json.loads(tensor.numpy().tobytes(), object_hook=decode) if stored["json"] else tensor
