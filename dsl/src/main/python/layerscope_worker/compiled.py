"""What a compiled program says about itself."""

from pathlib import Path
from typing import Any

from . import upstream


def encodings(program: str) -> list[dict[str, Any]]:
    """The encoding and the size of each dumped tensor, by the instruction that computes it."""
    upstream.prepare()
    fields = ("instruction", "name", "scale", "zeroPoint", "bytes")
    tensors = upstream.compiled_tensors(Path(program).read_bytes())
    return [dict(zip(fields, tensor, strict=True)) for tensor in tensors]
