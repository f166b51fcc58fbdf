"""Holds the imports, and forks a worker whenever Java asks for one. It never runs users' code."""

import contextlib
import ctypes
import gc
import json
import os
import signal
import socket
import traceback
from typing import Any, NoReturn, TextIO

from . import calls, versions

SET_PARENT_DEATH_SIGNAL = 1

# For each live worker, the connection on which Java awaits its exit status.
statuses: dict[int, socket.socket] = {}


def take_standard_streams() -> tuple[TextIO, TextIO]:
    """Keeps the pipes from libraries and from users' code, whose printing goes to the log."""
    requests = os.fdopen(os.dup(0), "r", encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def end_with_parent() -> None:
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)  # also within native code


def connect(address: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    return connection


def report_exits(*_: Any) -> None:
    """Sends the status of each worker that has ended, as a shell would give it, in one byte."""
    for pid in list(statuses):
        with contextlib.suppress(OSError):  # Java may be gone, or an inner call has done this one.
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                with statuses.pop(pid) as connection:
                    connection.send(bytes([code if code >= 0 else 128 - code]))


def fork(address: str, log: str, streams: tuple[TextIO, TextIO]) -> int:
    """Starts a worker that prints to `log`. It and its status each get a connection to Java."""
    calls.import_pytorch()
    with connect(address) as java:
        status, server = connect(address), os.getpid()
        gc.freeze()  # A collection in the worker would copy every page that it shares.
        if (pid := os.fork()) == 0:
            work(java, log, server, [*streams, status, *statuses.values()])
    statuses[pid] = status
    report_exits()
    return pid


def work(java: socket.socket, log: str, server: int, inherited: list[Any]) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        end_with_parent()
        for stream in inherited:
            stream.close()
        with open(log, "ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        if os.getppid() == server:  # Otherwise it ended too early for the signal.
            calls.serve(java.makefile("r", encoding="utf-8"), java.makefile("w", encoding="utf-8"))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def main() -> None:
    end_with_parent()
    # New objects are collected while they are still in the processor's cache. Their survivors are
    # collected less often, but soon enough that dead copies of the weights do not pile up.
    gc.set_threshold(5_000, 40, 10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Java decides what Ctrl-C ends.
    signal.signal(signal.SIGCHLD, report_exits)
    requests, replies = streams = take_standard_streams()
    for line in requests:
        request = json.loads(line)
        if request.pop("call") == "versions":
            calls.reply(replies, versions.versions, request)
        else:
            calls.reply(replies, fork, request | {"streams": streams})
            # While the first worker exports. If this fails, so does the stage that needs it.
            with contextlib.suppress(Exception):
                calls.import_executorch()
    os._exit(0)
