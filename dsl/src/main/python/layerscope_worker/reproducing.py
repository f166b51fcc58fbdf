"""Writes a script that shows one operator's fault with ExecuTorch alone."""

from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from . import script_parts, tensor_files

MODEL = """
class OneOp(torch.nn.Module):
    def __init__(self, constants):
        super().__init__()
        for name, tensor in constants.items():
            self.register_buffer(name, tensor)

    def forward(self, {inputs}):
        {body}


def rounded(x, scale, zero_point, low, high, dtype):
    ops = torch.ops.quantized_decomposed
    codes = ops.quantize_per_tensor.default(x, scale, zero_point, low, high, dtype)
    return ops.dequantize_per_tensor.default(codes, scale, zero_point, low, high, dtype)
"""

MAIN = """
if __name__ == "__main__":
    arrays = np.load(Path(__file__).with_suffix(".npz"))
    constants = {{name: torch.from_numpy(array) for name, array in arrays.items()}}
    inputs = tuple(constants.pop(name) for name in {inputs!r})
    model = OneOp(constants).eval()
    expected = model(*inputs)
    program = Runtime.get().load_program(lower(torch.export.export(model, inputs).module(), inputs))
    actual = program.load_method("forward").execute(inputs)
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
            wrong |= bool(rms > most_rms or largest > most)
        else:
            wrong |= bool(error.any() and not sqnr >= 50)
    print("REPRODUCED" if wrong else "Not reproduced: alone, the operator is within these limits.")
"""


class Writer:
    """Turns an operator and its operands into lines of a `forward`, and collects their tensors."""

    def __init__(self, unsigned: bool) -> None:
        self.unsigned = unsigned
        self.arrays: dict[str, Any] = {}
        self.inputs: list[str] = []
        self.lines: list[str] = []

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
            return f"self.{name}"
        if "computed" in described:
            name = f"x{len(self.inputs)}"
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


def reproduction(
    op: dict[str, Any], finding: str, unsigned: bool, options: dict[str, Any], stem: str
) -> str:
    """Returns the script's text, and writes its tensors to `stem`.npz."""
    writer = Writer(unsigned)
    expression = writer.call(op)
    results = [
        writer.rounded(f"y[{result['index']}]" if op["several"] else "y", result["encoding"])
        for result in op["results"]
    ]
    body = [*writer.lines, f"y = {expression}", f"return ({', '.join(results)},)"]
    tensor_files.save_arrays(Path(f"{stem}.npz"), writer.arrays)
    lower, helpers = script_parts.lowering(
        options | {"cpu_nodes": [], "cpu_ops": [], "choices": {}}
    )
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("executorch", "torch"))
    return script_parts.assemble(
        [
            f"Lowers {op['call']['operator']} for {options['soc']}, runs it on Qualcomm's x86 "
            f"emulator, and compares the result with PyTorch's. Its tensors, in {Path(stem).name}"
            ".npz, are those that it read inside a larger model.",
            f"Seen there, with {versions}: {finding}",
            script_parts.needs(),
        ],
        [
            MODEL.format(inputs=", ".join(writer.inputs), body="\n        ".join(body)),
            lower,
            MAIN.format(
                inputs=writer.inputs, limits=[limits(one["encoding"]) for one in op["results"]]
            ),
        ],
        helpers,
    )
