"""Imports ExecuTorch once, and forks for each client. It ends with the process that started it."""

import contextlib
import ctypes
import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import traceback
from pathlib import Path

SET_PARENT_DEATH_SIGNAL = 1
# Not the CPU's quantized kernels, which a script must import for itself.
MODULES = ["torch", "torch._dynamo", "executorch.backends.qualcomm.export_utils"]
# ExecuTorch remembers the answer, which would cost each script a second.
READ_CPU_VENDOR = "executorch.backends.qualcomm.utils.qnn_sdk_setup:_host_is_amd"


def look_up_operators_once() -> None:
    """A fifth of a small script's lowering goes to filling torch.ops again with what it has."""
    utils = vars(sys.modules["torch._export.utils"])
    utils["_materialize_cpp_cia_ops"] = functools.cache(utils["_materialize_cpp_cia_ops"])


def run(arguments: list[str], folder: str, environment: dict[str, str]) -> int:
    """As `python [-B] [-u] (-c CODE | SCRIPT) ARGUMENTS...` would."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    importlib.invalidate_caches()  # A test may have installed a package since.
    sys.argv = arguments
    while sys.argv[0] in ("-B", "-u"):
        sys.argv.pop(0)
    try:
        if sys.argv[0] == "-c":
            sys.path[0] = ""
            exec(sys.argv.pop(1), {"__name__": "__main__"})
        else:
            script = Path(sys.argv[0]).absolute()
            sys.path[0] = str(script.parent)
            look_up_operators_once()
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as end:
        return int(bool(end.code))
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve(client: socket.socket) -> None:
    """Runs the client's command, and kills it if the client ends first."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    request = json.loads(client.makefile().readline())
    ended, held_by_child = os.pipe()
    if (child := os.fork()) == 0:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os._exit(run(*request))
    os.close(held_by_child)
    if ended not in select.select([ended, client.fileno()], [], [])[0]:
        os.kill(child, signal.SIGKILL)
    with contextlib.suppress(OSError):
        client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def main(address: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
    try:
        listener = socket.create_server(str(address), family=socket.AF_UNIX)
        gc.set_threshold(5_000, 40, 10)  # As in the worker.
        for module in MODULES:
            importlib.import_module(module)
        pkgutil.resolve_name(READ_CPU_VENDOR)()
        gc.freeze()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            with listener.accept()[0] as client:
                if os.fork() == 0:
                    try:
                        serve(client)
                    except Exception:
                        traceback.print_exc()
                    finally:
                        os._exit(0)
    finally:
        address.unlink()
        address.parent.rmdir()


main(Path(os.environ["LAYERSCOPE_TEST_PRELOADED"]))
