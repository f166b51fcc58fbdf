"""The lines of a script that set up the quantizer and apply a recipe's transforms."""

from .. import graphs, requests, transforms
from ..stages import quantizer_setup
from ..transforms import Phase
from ..upstream import qnn_quantizer
from .script_parts import Script, keyword_call


def applying(
    written: Script, recipe: requests.Recipe, phase: Phase, model: str, earlier: str = ""
) -> list[str]:
    """The calls that `transforms.apply` makes. `earlier` names the list of the earlier methods."""
    names = {id(...): "samples", id(earlier): earlier}
    return [
        written.call(function, model, *(names.get(id(one), repr(one)) for one in values))
        for function, values in transforms.calls(recipe, phase, ..., earlier)
    ]


def preparing(
    written: Script, options: requests.Quantizer, setup: quantizer_setup.Setup
) -> list[str]:
    """The lines that make `prepared` from `module`."""
    recipe, lines, more = options["recipe"], [], []
    calls = applying(written, recipe, Phase.ANNOTATED, "annotated")
    if options["backend"] == "lpai":
        calls.insert(0, written.call(qnn_quantizer.annotate_sorted_values, "annotated"))
    if calls:
        more.append(f"custom_annotations=[{', '.join(f'lambda annotated: {c}' for c in calls)}]")
    prepare = "prepared = quantize_pt2e.prepare_pt2e(module, quantizer)"
    if setup.parts:
        lines.append("parts = []")
        more.append("submodule_qconfig_list=parts")
        prepare = f"with {written.call(graphs.keeping_origins)}:\n    {prepare}"
    for part in setup.parts:
        lines += [
            assignment("modules", part.modules),
            assignment("nodes", part.nodes),
            f"config = {keyword_call('ModuleQConfig', part.arguments)}",
            f"parts.append(({written.call(graphs.select, 'module', 'modules', 'nodes')}, config))",
        ]
    whole = quantizer_setup.whole_arguments(options)
    lines.append(f"quantizer = {keyword_call('make_quantizer', whole, *more)}")
    if setup.blocks:
        lines.append(f"quantizer.set_block_size_map({setup.blocks!r})")
    if setup.unquantized:
        lines.append(f"quantizer.add_discard_nodes({setup.unquantized!r})")
    lines += [
        "qnn.disable_mkldnn_on_amd()  # as lowering does; it changes the last bit of some ranges",
        prepare,
    ]
    return lines


def assignment(name: str, items: list[str]) -> str:
    short = f"{name} = {items!r}"
    return (
        short
        if len(short) < 96
        else "\n".join([f"{name} = [", *(f"    {i!r}," for i in items), "]"])
    )
