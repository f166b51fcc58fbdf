"""Rewrites a .pte as another release of ExecuTorch would have written it.

python other_releases.py FROM TO CHANGE
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from executorch.backends.qualcomm.serialization import qc_schema
from executorch.exir._serialize import _flatbuffer, _program

source, target, change = sys.argv[1:]
schema = Path(qc_schema.__file__).with_name("qc_compiler_spec.fbs").read_text()


def rewritten(spec, new_schema, edit):
    with tempfile.TemporaryDirectory() as folder:
        names = ("s.fbs", "s.bin", "s.json")
        fbs, binary, text = (Path(folder, name) for name in names)
        fbs.write_text(schema)
        binary.write_bytes(spec)
        _flatbuffer._flatc_decompile(folder, str(fbs), str(binary), ["--raw-binary"])
        options = json.loads(text.read_text())
        edit(options)
        fbs.write_text(new_schema)
        text.write_text(json.dumps(options))
        _flatbuffer._flatc_compile(folder, str(fbs), str(text))
        return binary.read_bytes()


def with_spec(spec):
    if change == "1.0":  # It had the graphs' names, and not yet the last field.
        field = "backend_options:QnnExecuTorchBackendOptions;"
        older = re.sub(r"use_mha2sha:bool;", "", schema.replace(field, field + "names:[string];"))
        return rewritten(spec, older, lambda o: (o.pop("use_mha2sha", 0), o.update(names=["f"])))
    if change.startswith("chip="):
        return rewritten(spec, schema, lambda o: o["soc_info"].update(soc_model=int(change[5:])))
    if change.startswith("chips="):
        tables = (
            "table T { soc_info:SocInfo; } table Ts { targets:[T]; } table QnnExecuTorchOptions "
        )
        newer = schema.replace("table QnnExecuTorchOptions ", tables).replace(
            "use_mha2sha:bool;", "use_mha2sha:bool; target_options:Ts;"
        )
        targets = [{"soc_info": {"soc_model": name}} for name in change[6:].split("+")]
        return rewritten(spec, newer, lambda o: o.update(target_options={"targets": targets}))
    return spec


file = _program.deserialize_pte_binary(Path(source).read_bytes())
for plan in file.program.execution_plan:
    for delegate in plan.delegates:
        delegate.compile_specs[0].value = with_spec(bytes(delegate.compile_specs[0].value))
if change in ("1.0", "1.1"):
    for binary in file.program.backend_delegate_data:
        binary.data = bytes(binary.data[:20] + binary.data[256:])
Path(target).write_bytes(bytes(_program.serialize_pte_binary(file, extract_delegate_segments=True)))
