"""ExecuTorch's own lowering of the transformer, with dumps and without an ETRecord."""

import executorch_flow
import subjects

if __name__ == "__main__":
    model, calibration, _ = subjects.transformer()
    converted = executorch_flow.quantize(model, calibration, "8a8w")
    executorch_flow.lower(converted, calibration[0], False)
    executorch_flow.mark("lowered")
