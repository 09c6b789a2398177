"""Bodies made from a seed, in the forms that asteroids and comets take."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from celmnav.errors import InputError
from celmnav_ground.shapes.alter import random_field, with_features
from celmnav_ground.shapes.shape import Floats, Shape, unit

KINDS = ("spheroid", "top", "elongated", "bent", "bilobed", "faceted")
_BATTERED_SHARES = (0.27, 0.08, 0.15, 0.08, 0.17, 0.25)  # every body looks roundish from some side


def spread_directions(count: int) -> Floats:
    """Unit vectors spread evenly on a Fibonacci spiral, from +z down."""
    steps = np.arange(count)
    z, longitude = 1 - (2 * steps + 1) / count, steps * math.pi * (3 - math.sqrt(5))
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(longitude), np.sqrt(1 - z * z) * np.sin(longitude), z])


@lru_cache(maxsize=8)
def _unit_sphere(faces: int) -> tuple[Floats, NDArray[np.int32]]:
    points = spread_directions(max(faces, 4) // 2 + 2)
    corners = ConvexHull(points).simplices
    inward = np.linalg.det(points[corners]) < 0
    corners[inward] = corners[inward, ::-1]
    return points, corners[np.argsort(corners.min(axis=1), kind="stable")]


def sphere(radius_km: float = 1.0, faces: int = 5000) -> Shape:
    """A mesh whose vertices lie on the sphere."""
    points, corners = _unit_sphere(faces)
    return Shape(points * radius_km, corners, "sphere")


def _lobes(points: Floats, overlap: float, head: float, girth: float) -> Floats:
    """Reshape a unit sphere as two lobes along x.

    The head is the share `head` of the length and `girth` times as thick as the other lobe. Each reaches `overlap` of
    its own length past the neck.
    """
    x = points[:, 0]
    large, small = (1 - head) * (1 + overlap), head * (1 + overlap)
    squares = np.maximum([1 - ((x + 1 - large) / large) ** 2, girth**2 * (1 - ((x - 1 + small) / small) ** 2)], 0)
    scale = np.sqrt((squares**3).sum(axis=0) ** (1 / 3) / (1 - x * x))
    return points * np.column_stack([np.ones_like(x), scale, scale])


def _bent(points: Floats, amount: float) -> Floats:
    return points + np.outer(amount * points[:, 0] ** 2, (0, 1, 0))


def _form(kind: str, points: Floats, rng: np.random.Generator) -> Floats:
    if kind == "top":
        power = rng.uniform(1.25, 1.7)
        size = (np.hypot(points[:, 0], points[:, 1]) ** power + np.abs(points[:, 2]) ** power) ** (-1 / power)
        return points * size[:, None] * (1, rng.uniform(0.92, 1), rng.uniform(0.75, 1))
    if kind == "faceted":
        count = int(rng.integers(8, 22))
        normals = unit(spread_directions(count) + 0.3 * rng.standard_normal((count, 3)))
        reach = np.maximum(points @ normals.T / rng.uniform(0.6, 0.95, count), 0)
        points = points * ((reach**16).sum(axis=1, keepdims=True) + 1) ** (-1 / 16)
    if kind == "bilobed":
        points = _lobes(points, rng.uniform(0.05, 0.2), rng.uniform(0.33, 0.5), rng.uniform(0.65, 1))
    if kind in ("bent", "bilobed"):
        points = _bent(points, rng.uniform(0.4, 0.9) if kind == "bent" else rng.uniform(0, 0.5))
    width = rng.uniform(*{"spheroid": (0.8, 1), "faceted": (0.65, 1), "bilobed": (0.36, 0.68)}.get(kind, (0.36, 0.62)))
    return points * (1, width, width * rng.uniform(0.72, 1))


def _finished(points: Floats, faces: int, name: str, rng: np.random.Generator, lumpiness: float) -> Shape:
    """Add relief at several scales, centre, and scale to a radius of 1 km."""
    directions, corners = _unit_sphere(faces)
    relief = sum(random_field(directions, 1.2 / 2**octave, rng) * 0.5**octave for octave in range(4))
    body = Shape(points * np.exp(lumpiness * relief)[:, None], corners).centred()
    return Shape(body.vertices_km / body.radius_km, corners, name)


def random_body(seed: int, faces: int = 4000, kind: str | None = None) -> Shape:
    """A centred body of radius 1 km, longest along X and shortest along Z, of one of `KINDS` (by default any)."""
    if kind not in (None, *KINDS):
        raise InputError("kind", f"{kind!r} is unknown", f"choose from {', '.join(KINDS)}")
    rng = np.random.default_rng(seed)
    drawn = KINDS[rng.integers(len(KINDS))]
    kind = kind or drawn
    lumpiness = rng.uniform(0.01, 0.035) if kind == "top" else rng.uniform(0.025, 0.08)
    return _finished(_form(kind, _unit_sphere(faces)[0], rng), faces, f"{kind}-{seed}", rng, lumpiness)


def battered_body(seed: int, faces: int = 3000) -> Shape:
    """Any of those forms, from smooth to as lumpy, scarred and rough as real bodies are."""
    rng = np.random.default_rng([seed, len(KINDS)])
    body = random_body(seed, faces, KINDS[rng.choice(len(KINDS), p=_BATTERED_SHARES)])
    points, wear = body.vertices_km, rng.uniform(0, 1.5)
    for scale in 1.3, 0.65, 0.33:  # moving space itself gives overhangs, and cannot fold the surface
        warp = np.column_stack([random_field(points, scale, rng, waves=12) for _ in range(3)])
        points = points + wear * rng.uniform(0.02, 0.11) * scale * warp
    points = points * (1 + rng.uniform(0, 0.012) * random_field(points, 0.13, rng))[:, None]
    basins = int(rng.integers(12) * (wear > 0.25))
    sizes = {"smallest_crater": 0.2, "largest_crater": 0.9}
    return with_features(replace(body, vertices_km=points), seed, basins, 0, faces=0, **sizes).centred()


@cache
def demo_body() -> Shape:
    """The cratered, two-lobed body that the shipped model `demo` knows. Changing it means training that model again."""
    faces = 50_000
    points = _bent(_lobes(_unit_sphere(faces)[0], 0.17, 0.37, 0.76), 0.25) * (1, 0.62, 0.54)
    body = _finished(points, faces, "demo", np.random.default_rng(7), 0.05)
    return with_features(body, 7, craters=220, boulders=40, largest_crater=0.36, smallest_crater=0.07).centred()
