"""Prints the LPAI options that a program's script hands to ExecuTorch, without compiling."""

import runpy
import sys
from unittest import mock

from executorch.backends.qualcomm.serialization.qc_schema_serialize import flatbuffer_to_option
from executorch.backends.qualcomm.utils import utils

with mock.patch.object(utils, "to_edge_transform_and_lower_to_qnn") as lowering:
    runpy.run_path(sys.argv[1])["lower"](None, None)
options = flatbuffer_to_option(lowering.call_args.args[2][0].value).backend_options.lpai_options
print("options:", *(getattr(value, "name", value) for value in vars(options).values()))
