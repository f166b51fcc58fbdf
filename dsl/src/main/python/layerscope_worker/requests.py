"""The types of Java's requests. Each names the Java type whose JSON it is."""

from typing import Any, TypedDict

# RecipeValues: "precision", and each option that is set, in the order of RecipeOption.
Recipe = dict[str, Any]


class Quantizer(TypedDict):
    """Plan.QuantizerRequest"""

    recipe: Recipe
    backend: str
    soc: str


class Language(TypedDict):
    """LanguageOptions"""

    layers: int | None
    context: int
    decodeSteps: int
    tokens: int
    text: str


class Lowering(TypedDict):
    """LoweringRequest"""

    backend: str
    lpai: dict[str, Any] | None
    lpaiOps: list[str] | None
    soc: str
    fp16: bool
    choices: dict[str, Any]
    recipe: Recipe
    compiling: bool
    direct: bool
    dump: bool
    taps: list[str] | None
