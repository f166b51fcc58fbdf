"""What this interpreter and its SDK are. Cache keys depend on the answer."""

import functools
import hashlib
import importlib
import importlib.util
import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from .errors import Refusal

# People edit these in place to try a fix, and the package's version stays the same.
EDITED = {
    "executorch": ("backends/qualcomm", "backends/transforms", "exir"),
    "torchao": ("quantization/pt2e",),
}


def has_speed_patches() -> bool:
    switch = os.environ.get("LAYERSCOPE_SPEED_PATCHES", "on")
    if switch not in ("on", "off"):
        raise Refusal(f"LAYERSCOPE_SPEED_PATCHES is '{switch}'. Set it to on or off, or unset it.")
    return switch == "on"


def digest_of_tools(libraries: Path) -> str:
    """Of the code that quantizes and lowers, and of Qualcomm's libraries for the host."""
    files = [file for file in libraries.glob("libQnn*.so") if "Stub" not in file.name]
    for package, parts in EDITED.items():
        spec = importlib.util.find_spec(package)
        for root in (spec and spec.submodule_search_locations) or ():
            files += [file for part in parts for file in Path(root, part).rglob("*.py")]
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: (file.parts[-3:], file)):
        digest.update(file.name.encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:12]


@functools.cache  # The fork server keeps the code that it started with.
def versions(htp_library: str) -> dict[str, str]:
    patches = "" if has_speed_patches() else ", unpatched"
    found = {"python": platform.python_version()}
    for package in ("torch", "torchao", "executorch"):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            raise Refusal(
                f"{sys.executable} has no package '{package}'. Install the packages of "
                "environment.yml there, or unset LAYERSCOPE_PYTHON."
            ) from None
    # PyTorch first: it needs a newer libstdc++ than the one that the adaptor would load.
    with ThreadPoolExecutor() as beside:
        tools = beside.submit(digest_of_tools, Path(htp_library).parent)
        torch = importlib.import_module("torch")
    from executorch.backends.qualcomm.python import PyQnnManagerAdaptor

    return found | {
        "tools": tools.result() + patches,
        "qnn": PyQnnManagerAdaptor.GetQnnSdkBuildId(htp_library),
        "cpu": torch.backends.cpu.get_cpu_capability(),  # It decides the last digits of floats.
    }
