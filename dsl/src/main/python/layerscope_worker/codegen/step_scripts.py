"""The functions of a script for a model with steps, several methods or state."""

from .. import requests, transforms
from ..model import feedback, stepping, twin_ranges
from ..model.methods import Methods
from ..stages import quantizer_setup
from ..transforms import Phase
from . import script_parts
from .quantizer_lines import applying, preparing
from .script_parts import Script, function

# No input has this name, since it is no identifier.
FEEDS = "fed state"

MAIN = """
if __name__ == "__main__":
    here = Path(__file__).parent
    arrays = np.load(here / {samples!r})
    feeds = json.loads(arrays["fed state"].item())
    columns = [torch.from_numpy(arrays[name]) for name in arrays if name != "fed state"]
    samples = [as_steps(tensors) for tensors in zip(*columns)]
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_suffix(".pte")
    model = str(here / {model!r})
    output.write_bytes(build(lambda: load_pt2(model).exported_programs, samples, feeds))
    print("Wrote", output)
"""


def parts(
    written: Script, methods: Methods, quantizer: requests.Quantizer, options: requests.Lowering
) -> list[str]:
    recipe, found = quantizer["recipe"], []
    build = [
        '"""The .pte. `load` gives each method from torch.export anew, and a sample is a list of',
        '(method, inputs). `feeds` says which outputs the host writes into which inputs."""',
        "def floats():",
        "    programs = load()",
        "    methods = dict(samples[0])",
        "    return {method: programs[method].module(check_guards=False) for method in methods}",
        "",
        "modules = floats()",
        *for_each("module", "modules", applying(written, recipe, Phase.EXPORTED, "module")),
    ]
    if recipe["precision"] != "fp16":
        found += quantizing(written, methods, quantizer)
        build.append("modules = quantize(modules, samples, feeds, floats)")
    inputs = written.call(feedback.whole_shapes, "inputs", "own")
    build += [
        "steps = reversed(list(zip(samples[0], feeds)))",
        f"return lower(modules, {{method: {inputs} for (method, inputs), own in steps}})",
    ]
    split = [
        "each = iter(tensors)",
        f"steps = {[tuple(step) for step in methods.steps]!r}",
        "return [(method, tuple(next(each) for _ in range(count))) for method, count in steps]",
    ]
    return [
        function("build(load, samples, feeds)", build),
        *found,
        script_parts.lowering(written, options, methods),
        function("as_steps(tensors)", split),
    ]


def for_each(name: str, modules: str, lines: list[str]) -> list[str]:
    return (
        [f"for {name} in {modules}.values():", *(f"    {line}" for line in lines)] if lines else []
    )


def quantizing(written: Script, methods: Methods, options: requests.Quantizer) -> list[str]:
    """A function `quantize`, and one for each method that gives it its observers."""
    recipe, modules = options["recipe"], methods.load()
    transforms.prepare(recipe, list(modules.values()))
    preparers = [
        function(
            f"prepare_{method}(module)",
            [
                *preparing(written, options, quantizer_setup.set_up(module, recipe)),
                "return prepared",
            ],
        )
        for method, module in modules.items()
    ]

    def tuning(phase: Phase) -> list[str]:
        lines = applying(written, recipe, phase, "prepared", "earlier")
        arguments = ("method", "prepared", "steps", "feeds", "state", "floats")
        return (
            [
                "earlier = []",
                "for method, prepared in observed.items():",
                f"    samples = {written.call(stepping.Calls, *arguments)}",
                *(f"    {line}" for line in lines),
                "    earlier.append(prepared)",
            ]
            if lines
            else []
        )

    each = ", ".join(f"{method!r}: prepare_{method}(modules[{method!r}])" for method in modules)
    lines = [
        f"state = {methods.state!r}",
        f"observed = {{{each}}}",
        *tuning(Phase.PREPARED),
        "for sample in steps:",
        f"    {written.call(stepping.run_steps, 'observed', 'sample', 'feeds', 'state')}",
        *tuning(Phase.CALIBRATED),
        *([written.call(twin_ranges.share_ranges, "*observed.values()")] if methods.stock else []),
        "modules = {method: quantize_pt2e.convert_pt2e(own) for method, own in observed.items()}",
        *for_each("converted", "modules", applying(written, recipe, Phase.CONVERTED, "converted")),
        "return modules",
    ]
    return [function("quantize(modules, steps, feeds, floats)", lines), *preparers]
