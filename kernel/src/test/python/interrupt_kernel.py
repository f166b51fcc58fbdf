"""Interrupts a cell of the real kernel that runs a parallel stream, then runs another."""

import os
import time
from pathlib import Path

from jupyter_client.manager import run_kernel

Path("slow.py").write_text("""
import os, pathlib, time
def build():
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(600)
""")
CHAIN = ".export().quantize(A8W8).lower(htp(SM8850)).run(emulator()).compare()"


def workers():
    return [file.stem for file in Path().glob("*.pid") if Path("/proc", file.stem).exists()]


with run_kernel(kernel_name="layerscope", startup_timeout=300) as client:
    first = client.execute(
        f'java.util.stream.Stream.of(1, 2, 3, 4).parallel().map(i -> model("slow.py:build"){CHAIN})'
        ".toList()"
    )
    deadline, cores = time.monotonic() + 300, len(os.sched_getaffinity(0))
    while len(workers()) < min(2, cores) and time.monotonic() < deadline:
        time.sleep(0.1)
    client.parent.interrupt_kernel()
    # A slow start leaves answers to the client's repeated greetings in the queue.
    while (reply := client.get_shell_msg(timeout=120))["parent_header"]["msg_id"] != first:
        pass
    print("first cell:", reply["content"]["status"])
    while workers() and time.monotonic() < deadline:  # IJava answers before the cell ends.
        time.sleep(0.1)
    texts = []
    reply = client.execute_interactive(
        'example("topk")' + CHAIN,
        timeout=300,
        output_hook=lambda m: texts.append(m["content"].get("data", {}).get("text/plain", "")),
    )
    print("second cell:", reply["content"]["status"], *texts)
    print("workers alive:", workers())
