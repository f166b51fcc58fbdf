"""What a compiled program says about itself."""

from pathlib import Path
from typing import Any

from . import upstream


def encodings(program: str) -> list[dict[str, Any]]:
    """The scale and zero point of each dumped tensor, by the instruction that computes it."""
    upstream.prepare()
    return [
        {"instruction": instruction, "name": name, "scale": scale, "zeroPoint": zero_point}
        for instruction, name, scale, zero_point in upstream.compiled_encodings(
            Path(program).read_bytes()
        )
    ]
