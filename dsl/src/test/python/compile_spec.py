"""Prints the compile spec that the worker would hand to ExecuTorch for each JSON argument."""

import dataclasses
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "main" / "python"))

from executorch.backends.qualcomm.serialization.qc_schema_serialize import flatbuffer_to_option
from layerscope_worker.upstream import qnn_lowering

for options in sys.argv[1:]:
    spec = flatbuffer_to_option(qnn_lowering.compile_specs(json.loads(options))[0].value)
    print("spec:", json.dumps(dataclasses.asdict(spec)))
