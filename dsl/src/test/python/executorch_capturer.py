"""ExecuTorch's IntermediateOutputCapturer on a model: STAGE-HANDLE-INDEX.npy for each tensor."""

import harness
import numpy as np
import torch
from executorch import exir
from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle
from executorch.devtools.inspector._intermediate_output_capturer import IntermediateOutputCapturer

torch.manual_seed(8)
model, [sample] = harness.staged()
exported = torch.export.export(model, (sample,))
edge = exir.to_edge(exported).exported_program()
assert propagate_back_debug_handle(exported, id(exported.graph), edge)
for stage, program in (("EXPORTED", exported), ("EDGE", edge)):
    captured = IntermediateOutputCapturer(program.module()).run_and_capture(sample)
    for (handle,), result in captured.items():
        for index, tensor in enumerate(result if isinstance(result, list) else [result]):
            np.save(f"{stage}-{handle}-{index}.npy", tensor.numpy())
