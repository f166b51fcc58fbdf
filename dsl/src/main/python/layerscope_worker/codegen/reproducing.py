"""Writes a script that shows one operator's fault with ExecuTorch alone."""

from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from .. import requests, tensor_files
from . import script_parts

MODEL = """
class {name}(torch.nn.Module):
    def __init__(self, arrays):
        super().__init__()
        self.inputs = tuple(arrays[name] for name in {inputs!r})
        for name in {constants!r}:
            self.register_buffer(name, arrays[name])

    def forward(self, {arguments}):
        {body}
"""

CHECKS = """
def rounded(x, scale, zero_point, low, high, dtype):
    ops = torch.ops.quantized_decomposed
    codes = ops.quantize_per_tensor.default(x, scale, zero_point, low, high, dtype)
    return ops.dequantize_per_tensor.default(codes, scale, zero_point, low, high, dtype)


def on_emulator(model):
    from executorch.kernels import quantized  # the CPU's kernels that quantize and dequantize

    module = torch.export.export(model.eval(), model.inputs).module()
    program = Runtime.get().load_program(lower(module, model.inputs))
    method = program.load_method("forward")
    # QNN may give True as another byte than 1, which the copy in `execute` would hide.
    results = method._method(model.inputs, clone_outputs=False)
    return [(r.view(torch.uint8) if r.dtype == torch.bool else r).clone() for r in results]


def is_wrong(expected, actual):
    wrong = False
    for want, got, (step, most_rms, most) in zip(expected, actual, {limits!r}):
        error = got.double().reshape(want.shape) - want.double()
        sqnr = 10 * torch.log10(want.double().square().sum() / error.square().sum())
        print("PyTorch:", want.flatten()[:6].tolist())
        print("QNN:    ", got.flatten()[:6].tolist())
        print(f"SQNR: {{sqnr:.1f}} dB")
        if step:
            rms, largest = error.square().mean().sqrt() / step, error.abs().max() / step
            print(f"RMS error: {{rms:.1f}} steps (limit {{most_rms}})")
            print(f"Largest error: {{largest:.0f}} steps (limit {{most}})")
            wrong |= bool(rms > most_rms or largest > most){gain_or_mean_test}
        else:
            wrong |= bool(error.any() and not sqnr >= 50)
    return wrong
"""

GAIN_OR_MEAN_TEST = """
            x, r = want.double() / step, error / step
            found = float({formula})
            print(f"{measure} is off by {{found:.3g}} {unit} (limit {most})")
            wrong |= abs(found) > {most}"""

# x is the expected value and r the error, in steps.
SLOPE = "((x - x.mean()) * r).mean() / x.var(correction=0)"
FORMULAS = {
    ("gain", "%"): f"100 * {SLOPE}",
    ("gain", "steps"): f"{SLOPE} * x.std(correction=0)",
    ("mean", "steps"): "r.mean()",
    ("a channel's mean", "steps"): "r.movedim({axis}, 0)[..., None].flatten(1).mean(1).abs().max()",
}

MAIN = """
if __name__ == "__main__":
    stored = np.load(Path(__file__).with_suffix(".npz"))
    arrays = {{name: torch.from_numpy(array) for name, array in stored.items()}}
    alone = OneOp(arrays)
    wrong = is_wrong(alone(*alone.inputs), on_emulator(alone)){second_try}
    print("REPRODUCED" if wrong else "Not reproduced: the operator is within these limits.")
"""

SECOND_TRY = """
    if not wrong:
        print("Alone, it is right. Now behind its producer, and held against what that gave:")
        operand, *actual = on_emulator(AfterItsProducer(arrays))
        wrong = is_wrong(alone(operand.to(alone.inputs[0].dtype), *alone.inputs[1:]), actual)"""


class Writer:
    """Turns an operator and its operands into lines of a `forward`, and collects their tensors."""

    def __init__(self, unsigned: bool, arrays: dict[str, Any], with_producers: bool) -> None:
        self.unsigned, self.arrays, self.with_producers = unsigned, arrays, with_producers
        self.inputs: list[str] = []
        self.constants: list[str] = []
        self.lines: list[str] = []
        self.produced = ""

    def model(self, name: str, op: dict[str, Any]) -> str:
        """A class that returns the operator's results, after its operand if that is produced."""
        expression = self.call(op)
        results = [
            self.rounded(f"y[{result['index']}]" if op["several"] else "y", result["encoding"])
            for result in op["results"]
        ]
        returned = ", ".join(filter(None, [self.produced, *results]))
        return MODEL.format(
            name=name,
            inputs=self.inputs,
            constants=self.constants,
            arguments=", ".join(self.inputs),
            body="\n        ".join([*self.lines, f"y = {expression}", f"return ({returned},)"]),
        )

    def call(self, described: dict[str, Any]) -> str:
        operands = [self.operand(operand) for operand in described["operands"]]
        call = described["call"]
        arguments = [literal(argument, operands) for argument in call["args"]]
        arguments += [f"{key}={literal(value, operands)}" for key, value in call["kwargs"].items()]
        return f"torch.ops.{call['operator']}({', '.join(arguments)})"

    def operand(self, described: dict[str, Any]) -> str:
        if "stored" in described:
            name = f"constant{len(self.arrays)}"
            self.arrays[name] = tensor_files.load(described["stored"]).numpy()
            self.constants.append(name)
            return f"self.{name}"
        if described.get("producer") and self.with_producers:
            producer = described["producer"]
            own = producer["results"][0]["encoding"]
            expression = self.rounded(self.call(producer), own)
            if described["encoding"] != own:
                expression = self.rounded(expression, described["encoding"])
            self.produced = f"produced{len(self.lines)}"
            self.lines.append(f"{self.produced} = {expression}")
            return self.produced
        if "computed" in described:
            name = f"x{len(self.arrays)}"
            self.arrays[name] = np.load(described["computed"])
            self.inputs.append(name)
            if described["encoding"]:
                self.lines.append(f"{name} = {self.rounded(name, described['encoding'])}")
            return name
        expression = self.call(described)
        self.lines.append(f"weights{len(self.lines)} = {expression}")
        return f"weights{len(self.lines) - 1}"

    def rounded(self, expression: str, encoding: dict[str, Any] | None) -> str:
        if not encoding:
            return expression
        low, high = encoding["min"], encoding["max"]
        if high <= 255:
            dtype = "int8" if low < 0 else "uint8"
        elif high > 65535:
            dtype = "int32"
        else:
            dtype = "int16" if low < 0 else "uint16" if self.unsigned else "int32"
        numbers = f"{encoding['scale']!r}, {encoding['zeroPoint']}, {low}, {high}"
        return f"rounded({expression}, {numbers}, torch.{dtype})"


def literal(argument: Any, operands: list[str]) -> str:
    """An argument from describing.encode, as Python."""
    match argument:
        case list():
            return f"[{', '.join(literal(item, operands) for item in argument)}]"
        case {"input": position}:
            return str(operands[position])
        case {"float": text}:
            return f"float({text!r})"
        case {"torch": name}:
            return f"torch.{name}"
    return repr(argument)


def limits(encoding: dict[str, Any] | None) -> tuple[float, int, int]:
    """The step, and the RMS and the maximum in steps that a healthy operator stays under."""
    if not encoding:
        return 0, 0, 0
    return (encoding["scale"], 1, 4) if encoding["max"] <= 255 else (encoding["scale"], 64, 1024)


def gain_or_mean_test(limit: dict[str, Any] | None) -> str:
    """The lines that test a OneOp.Limit."""
    if not limit:
        return ""
    formula = FORMULAS[limit["measure"], limit["unit"]].format(axis=limit["channelAxis"])
    return GAIN_OR_MEAN_TEST.format(
        formula=formula, **limit | {"measure": limit["measure"].capitalize()}
    )


def reproduction(
    op: dict[str, Any],
    limit: dict[str, Any] | None,
    finding: str,
    unsigned: bool,
    options: requests.Lowering,
    stem: str,
) -> str:
    """Returns the script's text, and writes its tensors to `stem`.npz."""
    arrays: dict[str, Any] = {}
    models = [Writer(unsigned, arrays, False).model("OneOp", op)]
    if chained := any(operand.get("producer") for operand in op["operands"]):
        models.append(Writer(unsigned, arrays, True).model("AfterItsProducer", op))
    tensor_files.save_arrays(Path(f"{stem}.npz"), arrays)
    script = script_parts.Script()
    lower = script_parts.lowering(script, {**options, "recipe": {}, "choices": {}})
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("executorch", "torch"))
    return script.text(
        [
            f"Lowers {op['call']['operator']} for {options['soc']}, runs it on Qualcomm's x86 "
            f"emulator, and compares the result with PyTorch's. Its tensors, in {Path(stem).name}"
            ".npz, are those that it read inside a larger model.",
            f"Seen there, with {versions}: {finding}",
            script_parts.needs(),
        ],
        [
            *models,
            CHECKS.format(
                limits=[limits(one["encoding"]) for one in op["results"]],
                gain_or_mean_test=gain_or_mean_test(limit),
            ),
            lower,
            MAIN.format(second_try=SECOND_TRY if chained else ""),
        ],
    )
