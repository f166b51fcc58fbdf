"""Tensors as raw bytes in files, which Java and the bridge read too."""

import hashlib
import math
import mmap
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

# {"file", "offset", "dtype", "shape"}. In a reply, "file" is relative to the folder of the call.
Stored = dict[str, Any]

ALIGNMENT = 64


def type_of(tensor: torch.Tensor) -> dict[str, Any]:
    """A dynamic axis has the length that it was exported with."""
    shape = [size.node.hint if isinstance(size, torch.SymInt) else size for size in tensor.shape]
    return {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": shape}


def bytes_of(tensor: torch.Tensor) -> memoryview:
    if tensor.numel() == 0:
        return memoryview(b"")
    flat = tensor.detach().cpu().contiguous().as_strided((tensor.numel(),), (1,))
    return flat.view(torch.uint8).numpy().data


def append(file: BinaryIO, tensor: torch.Tensor) -> Stored:
    file.write(bytes(-file.tell() % ALIGNMENT))
    stored = {"file": Path(file.name).name, "offset": file.tell(), **type_of(tensor)}
    file.write(bytes_of(tensor))
    return stored


def append_once(file: BinaryIO, known: dict[bytes, Stored], tensor: torch.Tensor) -> Stored:
    """As `append`, unless the same bytes are among those that are `known` to be in the file."""
    digest = hashlib.sha256(bytes_of(tensor)).digest()
    if digest not in known:
        known[digest] = append(file, tensor)
    return known[digest] | type_of(tensor)


def load(stored: Stored) -> torch.Tensor:
    """Maps the tensor copy-on-write, so nothing that is done to it reaches the file."""
    dtype, count = getattr(torch, stored["dtype"]), math.prod(stored["shape"])
    if count == 0:
        return torch.empty(stored["shape"], dtype=dtype)
    lead = stored["offset"] % mmap.ALLOCATIONGRANULARITY
    with open(stored["file"], "rb") as file:
        pages = mmap.mmap(
            file.fileno(),
            lead + count * dtype.itemsize,
            access=mmap.ACCESS_COPY,
            offset=stored["offset"] - lead,
        )
    raw = torch.frombuffer(pages, dtype=torch.uint8, offset=lead)
    # In ExecuTorch's files a tensor may start anywhere, and some kernels need it aligned.
    return (raw.clone() if lead % ALIGNMENT else raw).view(dtype).reshape(stored["shape"])


def load_sample(sample: Sequence[Stored]) -> tuple[torch.Tensor, ...]:
    return tuple(load(stored) for stored in sample)


def save_arrays(file: Path, arrays: dict[str, Any]) -> None:
    """Writes an .npz. NumPy's own function cannot take an array that is named `file`."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
