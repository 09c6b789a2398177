"""What a study does: the presets, and a file's changes to them."""

import math
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml

from celmnav.errors import InputError
from celmnav_ground.study.networks import ACTIVATIONS, DEPTHS, KERNELS, POOLINGS
from celmnav_ground.study.published import EPOCHS

MAX_CONFIG_BYTES = 1 << 16


@dataclass(frozen=True)
class Config:
    """The defaults are the paper's full protocol. docs/study.md describes every key."""

    bodies: tuple[str, ...] = ()
    procedural_bodies: int = 4
    cases: tuple[str, ...] = ("all",)
    seed: int = 0

    train_frames: int = 7500
    validation_frames: int = 5000
    test_frames: int = 5000
    faces: int = 200_000
    noise_dn: float = 0.0

    architectures: str = "searched"
    search_cases: tuple[str, ...] = ("all",)
    search_train_frames: int = 7500
    search_validation_frames: int = 5000
    depths: tuple[int, ...] = DEPTHS
    kernels: tuple[str, ...] = KERNELS
    activations: tuple[str, ...] = ACTIVATIONS
    poolings: tuple[str, ...] = POOLINGS
    seeds: int = 3
    cs: tuple[float, ...] = tuple(10.0**power for power in range(-4, 5))

    cnn_cases: tuple[str, ...] = ("all",)
    batch_sizes: tuple[int, ...] = (64, 128, 256)
    learning_rates: tuple[float, ...] = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
    repeats: int = 3
    epochs: int = EPOCHS

    canonical: bool = True

    @property
    def frames(self) -> int:
        return self.train_frames + self.validation_frames + self.test_frames

    @property
    def fit_sizes(self) -> tuple[int, int]:
        return self.train_frames, self.validation_frames

    @property
    def search_sizes(self) -> tuple[int, int]:
        return (
            min(self.search_train_frames, self.train_frames),
            min(self.search_validation_frames, self.validation_frames),
        )

    def changed(self, changes: dict[Any, Any], source: object = "config") -> "Config":
        """A copy with these keys checked and changed."""
        types: dict[str, Any] = {field.name: field.type for field in fields(self)}
        checked = {}
        for key, given in changes.items():
            if key not in types:
                near = get_close_matches(str(key), types, 1)
                cure = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(types)}"
                raise InputError(source, f"the key {key} is unknown", cure)
            try:
                checked[key] = _checked(key, types[key], given)
            except ValueError as error:
                raise InputError(source, f"the value of {key} cannot be used", str(error)) from error
        return replace(self, **checked)


_CHOICES: dict[str, tuple[Any, ...]] = {
    "architectures": ("searched", "table4"),
    "depths": DEPTHS,
    "kernels": KERNELS,
    "activations": ACTIVATIONS,
    "poolings": POOLINGS,
}
_LIMITS = {
    **{field.name: (10, 50_000) for field in fields(Config) if field.name.endswith("_frames")},
    **dict.fromkeys(("procedural_bodies", "seeds", "repeats"), (1, 100)),
    **dict.fromkeys(("cs", "learning_rates"), (1e-12, 1e12)),
    **dict.fromkeys(("batch_sizes", "epochs"), (1, 10_000)),
    "seed": (0, 2**31 - 1),
    "faces": (500, 5_000_000),
    "noise_dn": (0, 255),
}
_MAY_BE_EMPTY = ("bodies", "search_cases", "cnn_cases")


def _checked(key: str, kind: Any, given: Any) -> Any:
    if get_origin(kind) is tuple:
        items = given if isinstance(given, list | tuple) else [] if given is None else [given]
        if not items and key not in _MAY_BE_EMPTY:
            raise ValueError("give at least one value")
        return tuple(dict.fromkeys(_checked(key, get_args(kind)[0], item) for item in items))
    if isinstance(given, bool) != (kind is bool) or not isinstance(given, str | int | float):
        raise ValueError("give true or false" if kind is bool else "give a name" if kind is str else "give a number")
    value = str(given).lower() if kind is str else given
    if kind in (int, float):
        low, high = _LIMITS.get(key, (1, len(DEPTHS)))
        try:
            value = float(given)  # YAML reads 1e-3 as text
        except (ValueError, OverflowError):
            value = math.nan
        if not low <= value <= high or kind(value) != value:
            raise ValueError(f"give {'a whole' if kind is int else 'a'} number from {low} to {high}")
        value = kind(value)
    if value not in _CHOICES.get(key, (value,)):
        raise ValueError(f"choose from {', '.join(map(str, _CHOICES[key]))}")
    return value


_ONE_CNN: dict[str, Any] = {"batch_sizes": (64,), "learning_rates": (1e-3,), "repeats": 1}
PRESETS = {
    "smoke": Config(
        procedural_bodies=2,
        train_frames=256,
        validation_frames=64,
        test_frames=64,
        faces=5000,
        depths=(4, 5),
        kernels=("normal", "orthogonal"),
        activations=("relu", "tanh"),
        poolings=("mean",),
        seeds=1,
        cnn_cases=("1", "5"),
        epochs=1,
        **_ONE_CNN,
    ),
    "standard": Config(
        faces=20_000,
        search_train_frames=1000,
        search_validation_frames=500,
        seeds=1,
        cnn_cases=("1", "last"),
        epochs=8,
        **_ONE_CNN,
    ),
    "paper": Config(),
}


def load_config(preset: str, path: Path | None = None) -> Config:
    """A preset with the changes of a YAML or JSON file."""
    if preset.lower() not in PRESETS:
        raise InputError(f"preset {preset}", "it is unknown", f"use one of {', '.join(PRESETS)}")
    config = PRESETS[preset.lower()]
    if path is None:
        return config
    cure = "write one `key: value` on each line"
    with path.open("rb") as stream:
        data = stream.read(MAX_CONFIG_BYTES + 1)
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(path, "it is too large for a config file", f"the limit is {MAX_CONFIG_BYTES >> 10} kB")
    try:
        changes, tree = yaml.safe_load(data) or {}, yaml.compose(data, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(path, f"it is not YAML or JSON ({getattr(error, 'problem', error)})", cure) from error
    if not isinstance(changes, dict):
        raise InputError(path, "it is not a set of keys and values", cure)
    if changes and len(tree.value) > len(changes):
        raise InputError(path, "a key stands in it twice", "keep one")
    return config.changed(changes, path)
