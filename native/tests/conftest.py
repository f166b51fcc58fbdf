"""A real program for the bridge, and a way to talk to it. Run these through `./layerscope test`."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SDK = Path(os.environ["LAYERSCOPE_ENV"], "qairt")
QNN = os.environ | {"QNN_SDK_ROOT": str(SDK), "LD_LIBRARY_PATH": f"{SDK}/lib/x86_64-linux-clang"}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The folder that make_program.py fills. QNN must be on the path before Python starts."""
    folder = tmp_path_factory.mktemp("program")
    script = Path(__file__).with_name("make_program.py")
    python = os.environ.get("LAYERSCOPE_TEST_PYTHON", sys.executable)
    subprocess.run([python, script, folder], env=QNN, check=True)
    return folder


class Bridge:
    def __init__(self, program, log, sha256=None, soc="SM8850", method="forward", env=QNN):
        sha256 = sha256 or hashlib.sha256(program.read_bytes()).hexdigest()
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [os.environ["LAYERSCOPE_BRIDGE"], program, sha256, soc, method],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=env,
                text=True,
            )
        self.log = log
        self.greeting = json.loads(self.process.stdout.readline())

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def run(self, inputs, dump):
        return self.send(json.dumps({"inputs": inputs, "dump": str(dump)}))


@pytest.fixture
def start(built, tmp_path):
    bridges = []

    def start(program=built / "program.pte", **options):
        bridges.append(Bridge(program, tmp_path / f"{len(bridges)}.log", **options))
        return bridges[-1]

    yield start
    for bridge in bridges:
        bridge.process.kill()
        bridge.process.communicate()
