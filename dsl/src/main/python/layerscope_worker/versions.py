"""What this interpreter and its SDK are. Cache keys depend on the answer."""

import importlib
import platform
import sys
from importlib import metadata

from .errors import Refusal


def versions(htp_library: str) -> dict[str, str]:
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
    torch = importlib.import_module("torch")
    from executorch.backends.qualcomm.python import PyQnnManagerAdaptor

    return found | {
        "qnn": PyQnnManagerAdaptor.GetQnnSdkBuildId(htp_library),
        "cpu": torch.backends.cpu.get_cpu_capability(),  # It decides the last digits of floats.
    }
