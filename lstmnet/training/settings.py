"""Everything that can be set about a training run, and recipes that set it."""

import difflib
import math
import os
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from lstmnet.errors import InputError
from lstmnet.storage import read_text
from lstmnet.training.update_rules import UPDATE_RULES

RECIPES = Path(__file__).with_name("recipes")
MAX_AUGMENT = 3
_MAX_RECIPE_BYTES = 1 << 20


def _number(default: float | None, low: float, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to `planning`, which derives it from the data. docs/training.md explains each."""

    spec: str | None = None
    rotation: Literal[0, 90, 180, 270] | None = None
    weight_range: float | None = _number(None, 1e-6, 10)
    keep: int | None = _number(None, 1)
    freeze: list[str] = field(default_factory=list)
    thaw_at: float = _number(1.0, 0, 1)

    epochs: int | None = _number(None, 1, 10**9)
    minutes: float | None = _number(None, 1e-3, 10**7)
    batch: int | None = _number(None, 1, 1 << 16)
    seed: int = _number(0, 0, 2**63 - 1)
    augment: float = _number(1.0, 0, MAX_AUGMENT)
    join_words: bool | None = None
    validation_share: float = _number(0.1, 0, 0.5)

    optimizer: Literal[*UPDATE_RULES] = "muon"  # type: ignore[valid-type]
    learning_rate: float | None = _number(None, 1e-9, 1e9)
    layer_rates: dict[str, float] = field(default_factory=dict)
    momentum: float = _number(0.9, 0, 0.9999)
    second_momentum: float = _number(0.99, 0, 0.999999)
    weight_decay: float | None = _number(None, 0, 10)
    clip: float = _number(1.0, 1e-6)
    warm_up: float = _number(0.03, 0, 1)
    decay: float = _number(0.7, 0, 1)
    averaging: float = _number(0.05, 0, 1)
    rescale_deltas: bool = False
    precision: Literal["bfloat16", "float32"] | None = None
    int8_products: bool | None = None

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            low, high = setting.metadata.get("range", (None, None))
            if not _is_of(value, setting.type) or (None not in (low, value) and not low <= value <= high):
                raise InputError(
                    f"{setting.name} cannot be {value!r:.40}", f"use {_wanted(setting.type, low, high)}"
                )

    def changed(self, /, **changes: Any) -> Self:
        """With these settings changed, but for those given as None."""
        known = [setting.name for setting in fields(self)]
        for name in changes.keys() - known:
            similar = difflib.get_close_matches(name.lower(), known, 1)
            raise InputError(
                f"{name!r:.40} is not a setting; "
                + (f"use {similar[0]}" if similar else "see docs/training.md")
            )
        return replace(self, **{name: value for name, value in changes.items() if value is not None})


def read_settings(recipe: str | os.PathLike[str] | None, **changes: Any) -> Settings:
    """The defaults, changed by a recipe (a TOML file, or the name of one of ours) and then by `changes`."""
    settings = Settings()
    if recipe:
        try:
            settings = settings.changed(
                **tomllib.loads(read_text(str(_recipe_file(Path(recipe))), _MAX_RECIPE_BYTES))
            )
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"is not valid TOML ({error})", "write lines such as epochs = 20", recipe
            ) from error
        except InputError as error:
            raise error.at(recipe) from error
    if changes.get("epochs") or changes.get("minutes"):
        settings = replace(settings, epochs=None, minutes=None)  # The recipe must not cut it short.
    return settings.changed(**changes)


def _recipe_file(recipe: Path) -> Path:
    if recipe.is_file() or recipe.parent != Path():
        return recipe
    ours = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    if recipe.name.lower() not in ours:
        raise InputError("is neither a file nor one of our recipes", f"use a path, or {', '.join(ours)}")
    return ours[recipe.name.lower()]


def _is_of(value: Any, kind: Any) -> bool:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return value in arguments and type(value) is type(arguments[0])
    if origin is list:
        return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(
            _is_of(rate, float) and 0 <= rate < math.inf for rate in value.values()
        )
    if arguments:
        return any(_is_of(value, option) for option in arguments)
    return isinstance(value, int | float if kind is float else kind) and isinstance(value, bool) == (
        kind is bool
    )


def _wanted(kind: Any, low: float | None, high: float | None) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if arguments and origin not in (list, dict):
        return _wanted(arguments[0], low, high)
    names = {
        int: "a whole number",
        float: "a number",
        str: "text in quotes",
        bool: "true or false",
        list: "a list of layer names",
        dict: "a table of layer names and factors",
    }
    limits = "" if low is None else f" of at least {low}" if high == math.inf else f" from {low} to {high}"
    return names[origin or kind] + limits
