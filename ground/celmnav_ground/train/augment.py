"""What carries a model from renders to real frames: new texture, tone, glow, blur and framing at every pass.

It also makes the contradictions that the novelty output learns to see.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from celmnav.pipeline.canonical.workspace import (
    ANGULAR_SIZE,
    COS_PHASE,
    MERIDIAN_X,
    POLE_X,
    SIN_PHASE,
    WINDOW_PX,
)
from celmnav.pipeline.jit import ground_kernel
from celmnav_ground.train.windows import LEVELS_PER_MEAN, SKY_LEVEL, Batch, Floats, TrainingData

_TEXTURE_PX = 192
_WRONG_DEG = 18.0  # the least error of a Sun or spin that counts as a contradiction
_PLAN = np.dtype(
    [
        ("warp", "f4", (2, 3)),  # output pixel to stored pixel, about the middle
        ("warped", "?"),
        ("blur", "f4"),
        ("texture", "f4"),
        ("texture_at", "i4", (3,)),
    ],
    align=True,
)


@functools.cache
def _textures() -> Floats:
    rng = np.random.default_rng(0)
    fields = [ndimage.gaussian_filter(rng.standard_normal((_TEXTURE_PX,) * 2), px) for px in (0.7, 1, 1.5, 2.5, 4, 7)]
    return np.array([field / field.std() for field in fields], np.float32)


@ground_kernel
def _paint(stored: Any, plans: Any, tones: Any, glows: Any, textures: Any, out: Any) -> None:
    size, one = WINDOW_PX, np.float32(1)
    middle, last = np.float32((size - 1) / 2), np.float32(size - 1)
    toned, spare = np.empty((size, size), np.float32), np.empty((size, size), np.float32)
    for index in range(len(stored)):
        plan, window, tone, source = plans[index], out[index, 0], tones[index], stored[index]
        target = toned if plan.warped else window
        for y in range(size):
            for x in range(size):
                target[y, x] = tone[source[y, x]]
        if plan.warped:
            xx, xy, x0 = plan.warp[0, 0], plan.warp[0, 1], plan.warp[0, 2] + middle
            yx, yy, y0 = plan.warp[1, 0], plan.warp[1, 1], plan.warp[1, 2] + middle
            for y in range(size):
                for x in range(size):
                    dx, dy = np.float32(np.int32(x)) - middle, np.float32(np.int32(y)) - middle
                    u, v, value = xx * dx + xy * dy + x0, yx * dx + yy * dy + y0, np.float32(0)
                    if 0 <= u < last and 0 <= v < last:
                        i, j = np.uint32(np.int32(v)), np.uint32(np.int32(u))
                        below, beside = i + np.uint32(1), j + np.uint32(1)
                        u, v = u - np.float32(np.int32(u)), v - np.float32(np.int32(v))
                        upper = toned[i, j] + u * (toned[i, beside] - toned[i, j])
                        value = upper + v * (toned[below, j] + u * (toned[below, beside] - toned[below, j]) - upper)
                    window[y, x] = value
        for y in range(size):
            line, grain = window[y], textures[plan.texture_at[0], plan.texture_at[1] + y, plan.texture_at[2] :]
            height, across, depth = glows[index, 0, y], glows[index, 1], plan.texture
            for x in range(size):
                value = line[x] * (one + depth * grain[x])
                line[x] = value + height * across[x] * max(one - value, np.float32(0))
        for _ in range(2 if plan.blur else 0):  # down, then transposed, twice
            for y in range(size):
                above, here, under = window[max(y - 1, 0)], window[y], window[min(y + 1, size - 1)]
                for x in range(size):
                    spare[y, x] = here[x] + plan.blur * (above[x] + under[x] - here[x] - here[x])
            window[:] = spare.T


def augmented(examples: NDArray[Any], rng: np.random.Generator, roll_rad: Any = 0.0) -> Batch:
    """The examples, each changed at random, with labels to match. `roll_rad` turns the picture from its Sun."""
    count = len(examples)

    def sometimes(chance: float, values: Any) -> Any:
        return values * (rng.random(count) < chance)

    moved = sometimes(0.5, 1.0)
    log_scale, shift = moved * rng.normal(0, 0.035, count), moved[:, None] * rng.normal(0, 0.025, (count, 2))
    turn = Rotation.from_rotvec(np.outer(roll_rad * np.ones(count), (0, 0, 1))).as_matrix()
    plans = np.zeros(count, _PLAN)
    plans["warp"][:, :, :2] = np.exp(log_scale)[:, None, None] * turn[:, :2, :2].transpose(0, 2, 1)
    plans["warp"][:, :, 2] = shift * WINDOW_PX / 2
    plans["warped"] = (moved + np.abs(roll_rad)) > 0
    plans["blur"] = sometimes(0.1, rng.uniform(0, 0.33, count))
    plans["texture"] = sometimes(0.6, rng.uniform(0, 0.16, count))
    plans["texture_at"] = rng.integers(0, (len(_textures()), *[_TEXTURE_PX - WINDOW_PX] * 2), (count, 3))

    levels = np.maximum((np.arange(256, dtype=np.float32) - SKY_LEVEL) / LEVELS_PER_MEAN, 1e-6)
    power, log_gain = np.exp(sometimes(0.6, rng.normal(0, 0.12, count))), rng.normal(0, 0.04, count)
    tones = np.exp(power[:, None].astype("f4") * np.log(levels) + log_gain[:, None].astype("f4"))
    # An oval of light anywhere about the body: a coma, a jet or stray light.
    centres, widths = rng.normal(0, 0.25, (count, 2, 1)), rng.uniform(0.15, 0.8, (count, 2, 1))
    glows = np.exp(-0.5 * ((np.linspace(-1, 1, WINDOW_PX) - centres) / widths).astype("f4") ** 2)
    glows[:, 0] *= sometimes(0.4, 0.2 * rng.random(count) ** 2)[:, None]

    window = np.empty((count, 1, WINDOW_PX, WINDOW_PX), np.float32)
    _paint(np.ascontiguousarray(examples["window"]), plans, tones, glows, _textures(), window)
    side, labels = examples["side"].copy(), examples["labels"].copy()
    labels[:, :2] = np.einsum("nij,nj->ni", turn[:, :2, :2], labels[:, :2] - shift) / np.exp(log_scale)[:, None]
    labels[:, 2] += log_scale
    side[:, ANGULAR_SIZE] *= np.exp(log_scale)
    _turn_axes(side, turn)
    return Batch(window, side, labels)


def _turn_axes(side: Floats, turn: NDArray[Any]) -> None:
    for first in POLE_X, MERIDIAN_X:
        side[:, first : first + 3] = np.einsum("nij,nj->ni", turn, side[:, first : first + 3])


def _swing(rng: np.random.Generator, vectors: NDArray[Any]) -> NDArray[Any]:
    """Rotations that take each vector well away from where it is, and often only just."""
    axes = np.cross(vectors, rng.standard_normal(vectors.shape))
    angles = math.radians(_WRONG_DEG) * (150 / _WRONG_DEG) ** rng.random((len(vectors), 1)) ** 1.5
    return Rotation.from_rotvec(
        axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-12) * angles
    ).as_matrix()


def contradictions(data: TrainingData, rng: np.random.Generator, known: NDArray[np.int64]) -> Batch:
    """For each state of knowledge given, a window that it contradicts: another body, a wrong Sun or a wrong spin."""
    count = len(known)
    fault = rng.random(count)
    stranger, wrong_spin = fault < 0.6, (fault > 0.8) & (known > 0)
    wrong_sun = ~stranger & ~wrong_spin
    examples = data.training.read(int(rng.integers(len(data.training))), count)
    for index in np.flatnonzero(stranger):
        examples[index] = data.strangers.read(int(rng.integers(len(data.strangers))), 1)[0]
    mirrored = fault < 0.3  # about the Sun's line, which makes one more stranger
    examples["window"][mirrored] = examples["window"][mirrored, ::-1]

    side = examples["side"]
    sun = np.column_stack([side[:, SIN_PHASE], np.zeros(count), -side[:, COS_PHASE]])
    sun[wrong_sun] = np.einsum("nij,nj->ni", _swing(rng, sun), sun)[wrong_sun]
    side[:, SIN_PHASE], side[:, COS_PHASE] = np.hypot(sun[:, 0], sun[:, 1]), -sun[:, 2]
    moved_axis = np.where(((known == 2) & (fault > 0.91))[:, None], side[:, MERIDIAN_X:], side[:, POLE_X : POLE_X + 3])
    _turn_axes(side, np.where(wrong_spin[:, None, None], _swing(rng, moved_axis), np.eye(3)))
    return augmented(examples, rng, -np.arctan2(sun[:, 1], sun[:, 0])).knowing(known)
