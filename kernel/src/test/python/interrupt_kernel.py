"""Interrupts a cell of the real kernel while the worker is busy, then runs another."""

import time
from pathlib import Path

from jupyter_client.manager import run_kernel

Path("slow.py").write_text("""
import os, pathlib, time
def build():
    pathlib.Path("worker.pid").write_text(f"{os.getpid()}\\n")
    time.sleep(600)
""")
CHAIN = ".export().quantize(A8W8).lower(htp(SM8850)).run(emulator()).compare()"

with run_kernel(kernel_name="layerscope", startup_timeout=300) as client:
    first = client.execute('model("slow.py:build")' + CHAIN)
    pid, deadline = Path("worker.pid"), time.monotonic() + 300
    while not (pid.exists() and pid.read_text().endswith("\n")) and time.monotonic() < deadline:
        time.sleep(0.1)
    client.parent.interrupt_kernel()
    # A slow start leaves answers to the client's repeated greetings in the queue.
    while (reply := client.get_shell_msg(timeout=120))["parent_header"]["msg_id"] != first:
        pass
    print("first cell:", reply["content"]["status"])
    worker = Path("/proc", pid.read_text().strip())
    while worker.exists() and time.monotonic() < deadline:  # IJava answers before the cell ends.
        time.sleep(0.1)
    print("worker alive:", worker.exists())
    texts = []
    reply = client.execute_interactive(
        'example("topk")' + CHAIN,
        timeout=300,
        output_hook=lambda m: texts.append(m["content"].get("data", {}).get("text/plain", "")),
    )
    print("second cell:", reply["content"]["status"], *texts)
