"""The study's bodies: with craters and boulders, and scaled to fill the view at the least range."""

import math
import re
from dataclasses import replace
from pathlib import Path

from celmnav.errors import InputError
from celmnav_ground.render.decimate import decimated
from celmnav_ground.shapes.alter import with_features
from celmnav_ground.shapes.procedural import random_body
from celmnav_ground.shapes.read import read_shape
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.study.cloud import CAMERA, RANGE_KM
from celmnav_ground.study.config import Config
from celmnav_ground.study.published import LETTERS

SUFFIXES = (".obj", ".ply", ".stl", ".tab", ".plt", ".bds")
BOUNDING_RADIUS_KM = RANGE_KM[0] * math.sin(math.atan(CAMERA.width / 2 / CAMERA.fx))


def _plain(name: str) -> str:
    """A name that is safe in a file's name, a page and a spreadsheet."""
    return re.sub(r"\W+", "_", name.lower()).strip("_") or "body"


def find_bodies(folder: Path | None, config: Config) -> dict[str, Path | int]:
    """Each chosen body's mesh or, without a folder, its seed. By default the paper's four if they are there, or all."""
    found: dict[str, list[Path | int]] = {}
    if folder is None:
        found = {f"body{index}": [config.seed + index] for index in range(1, config.procedural_bodies + 1)}
    else:
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file():
                found.setdefault(_plain(path.stem), []).append(path)
        if not found:
            raise InputError(folder, "there is no mesh in it", f"put in files that end in {', '.join(SUFFIXES)}")
    by_letter = {letter.lower(): name for name, letter in LETTERS.items()}
    names = [name if name in found else by_letter.get(name, name) for name in map(_plain, config.bodies)]
    names = names or list(LETTERS if LETTERS.keys() <= found.keys() else found)
    for name in names:
        if name not in found:
            raise InputError(f"body {name}", "there is no such body", f"choose from {', '.join(found)}")
        if len(found[name]) > 1:
            raise InputError(folder, f"several meshes in it are named {name}", "rename or move all but one")
    return {name: found[name][0] for name in names}


def make_body(name: str, source: Path | int, config: Config) -> Shape:
    shape = read_shape(source) if isinstance(source, Path) else random_body(source, min(config.faces, 50_000))
    # Refining multiplies the faces by four, so this stays within the limit.
    shape = with_features(decimated(shape, config.faces), config.seed, faces=config.faces // 4).centred()
    return replace(shape.scaled(BOUNDING_RADIUS_KM / shape.bounding_radius_km), name=name)
