"""Starts bare IJava and Layerscope's kernel in turn, each until it has answered one cell."""

import sys

from jupyter_client.manager import KernelManager

CELLS = {
    "java": ("1+1", "text/plain"),
    "layerscope": ('Table.create("t", DoubleColumn.create("dB", 1.0, 2.0))', "text/html"),
}

for round_ in range(int(sys.argv[1])):
    for kernel, (code, form) in CELLS.items():
        print(f"mark start {kernel} {round_}", flush=True)
        manager = KernelManager(kernel_name=kernel)
        manager.start_kernel()
        client = manager.client()
        client.start_channels()
        client.execute(code)  # It waits in the socket until the kernel is there.
        reply = client.get_shell_msg(timeout=120)
        print(f"mark end {kernel} {round_}", flush=True)
        assert reply["content"]["status"] == "ok", reply
        client.wait_for_ready(timeout=120)
        forms: list[str] = []
        client.execute_interactive(
            code, output_hook=lambda m, seen=forms: seen.extend(m["content"].get("data", ()))
        )
        assert form in forms, forms
        client.stop_channels()
        manager.shutdown_kernel(now=True)
