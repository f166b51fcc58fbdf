"""Has server.py run a Python command with this process's streams, folder and environment."""

import json
import os
import signal
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(os.environ["LAYERSCOPE_TEST_PRELOADED"])
    socket.send_fds(server, [b"\n"], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\n")
    status = int(server.makefile().readline())
if status < 0:
    signal.raise_signal(-status)
sys.exit(status)
