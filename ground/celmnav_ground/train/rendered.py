"""Training data from a mesh."""

import bisect
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celmnav.camera import Camera
from celmnav.errors import InputError
from celmnav_ground.render import Renderer
from celmnav_ground.render.decimate import decimated
from celmnav_ground.render.scenes import Envelope, Pose
from celmnav_ground.shapes.alter import random_field
from celmnav_ground.shapes.procedural import battered_body
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.train.clutter import add_clutter, spoil
from celmnav_ground.train.jobs import Report, in_order, silent
from celmnav_ground.train.shots import draw_pose, nudged, take_shot
from celmnav_ground.train.windows import Body, TrainingData, WindowMaker, WindowSet, stack

DEFAULT_PHASE_DEG = (0.0, 110.0)
DEFAULT_RANGE_RADII = (3.0, 1e5)  # in bounding radii
NEAREST_RADII = 1.5
LARGEST_CAMERA = Camera.from_fov(1024, 1024, 10.0)
_FACES = 4500  # more do not show in a window
_RELIEF = (0, 0, 0, 0, 0, 0.005, 0.01, 0.015)  # of each training mesh, in radii: no real mesh is exact
_JOB_FRAMES, _RUN_FRAMES = 200, 25  # a run is of one mesh, which so stays in the cache
_RARE_SHARE = 0.14
_TRAINING, _VALIDATION, _STRANGERS, _SPOILT = range(4)  # streams of random numbers
_STAGES = ("rendering", "rendering for validation", "rendering other bodies", "rendering spoilt frames")
_PAINTERS = {_TRAINING: add_clutter, _STRANGERS: add_clutter, _SPOILT: spoil}
MeshOfRun = Callable[[int], Shape]


def body_of(shape: Shape) -> Body:
    return Body(shape.name, shape.radius_km, shape.bounding_radius_km)


def envelope_for(
    shape: Shape, range_km: tuple[float, float] | None = None, phase_deg: tuple[float, float] | None = None
) -> Envelope:
    """The asked envelope, with defaults for what was left out."""
    near_km, far_km = (radii * shape.bounding_radius_km for radii in DEFAULT_RANGE_RADII)
    envelope = Envelope(range_km or (near_km, far_km), phase_deg or DEFAULT_PHASE_DEG)
    if envelope.range_km[0] < (least_km := NEAREST_RADII * shape.bounding_radius_km):
        cause = f"at {envelope.range_km[0]:g} km the body cannot fit in a frame"
        raise InputError("range", cause, f"start from {least_km:.3g} km or more, or check the mesh's units")
    return envelope


def _with_relief(shape: Shape, relief: float, rng: np.random.Generator) -> Shape:
    """Hills and hollows that leave the size and the centre as they were."""
    if not relief:
        return shape
    heights = relief * shape.radius_km * random_field(shape.vertices_km, 0.3 * shape.radius_km, rng)
    rough = replace(shape, vertices_km=shape.vertices_km + (heights - heights.mean())[:, None] * shape.vertex_normals)
    return rough.scaled(shape.radius_km / rough.radius_km)


def _radius_px(rng: np.random.Generator, shape: Shape) -> float:
    """Of the bounding sphere. Mostly as the navigator's binning leaves a large body, and down to the smallest."""
    radius_px = rng.uniform(22, 36) if rng.random() < 0.82 else math.exp(rng.uniform(math.log(4), math.log(22)))
    return radius_px * (shape.bounding_radius_km / shape.radius_km) ** 0.75


def _job(
    maker: WindowMaker, mesh_of_run: MeshOfRun, envelope: Envelope, indices: range, seed: int, stream: int
) -> NDArray[Any]:
    rng, examples = np.random.default_rng([seed, stream, indices.start]), []
    seen: list[tuple[float, Pose]] = []
    for index in indices:
        if index % _RUN_FRAMES == 0:
            renderer = Renderer(mesh_of_run(index // _RUN_FRAMES), LARGEST_CAMERA)
        shape, again = renderer.shape, stream == _TRAINING and len(seen) > _JOB_FRAMES * (1 - _RARE_SHARE)
        # Views in which the body looks far smaller than it is are rare, and cause the worst errors.
        pose = nudged(rng, seen[rng.integers(len(seen) // 10)][1]) if again else draw_pose(rng, envelope)
        radius_px = _radius_px(rng, shape)
        shot = take_shot(rng, renderer, pose, radius_px, held_out=stream == _VALIDATION)
        if stream in _PAINTERS:
            _PAINTERS[stream](rng, shot.image, radius_px * shape.radius_km / shape.bounding_radius_km)
        examples.append(example := maker.cut(shot.image, *pose, camera=shot.camera))
        if example is not None and not again:
            bisect.insort(seen, (float(example["labels"][0, 2]), pose), key=lambda entry: entry[0])
    return stack(examples)


def _render(
    mesh_of_run: MeshOfRun, body: Body, envelope: Envelope, frames: int, seed: int, stream: int, report: Report
) -> WindowSet:
    own = threading.local()

    def work(start: int) -> NDArray[Any]:
        if not hasattr(own, "maker"):
            own.maker = WindowMaker(body, LARGEST_CAMERA)
        return _job(own.maker, mesh_of_run, envelope, range(start, min(start + _JOB_FRAMES, frames)), seed, stream)

    windows, starts = WindowSet(), range(0, frames, _JOB_FRAMES)
    for done, examples in enumerate(in_order(work, starts), 1):
        windows.extend(examples)
        report(_STAGES[stream], done, len(starts))
    if len(windows) < frames // 8:
        raise InputError(body.name, "most frames in this envelope show too little of it", "lower the phase angles")
    return windows


def render_strangers(body: Body, envelope: Envelope, frames: int, seed: int, report: Report = silent) -> WindowSet:
    """Windows of other bodies, as a navigator for this one would cut them."""

    def other(run: int) -> Shape:
        shape = battered_body((seed + 1) * 10**6 + run)
        return shape.scaled(body.bounding_radius_km / shape.bounding_radius_km)

    nearest_km = max(envelope.range_km[0], NEAREST_RADII * body.bounding_radius_km)
    envelope = Envelope((nearest_km, max(nearest_km, envelope.range_km[1])), envelope.phase_deg)
    return _render(other, body, envelope, frames, seed, _STRANGERS, report)


def render_data(shape: Shape, envelope: Envelope, frames: int, seed: int, report: Report = silent) -> TrainingData:
    """`frames` for training, and in proportion for validation and of other bodies."""
    body, coarse, rng = body_of(shape), decimated(shape, _FACES), np.random.default_rng(seed)
    fine = decimated(shape, 4 * _FACES)
    meshes = [_with_relief(coarse, relief, rng) for relief in _RELIEF]
    strangers = render_strangers(body, envelope, max(frames // 2, 100), seed, report)
    strangers.extend(_render(lambda run: coarse, body, envelope, max(frames // 30, 25), seed, _SPOILT, report).read())
    return TrainingData(
        body,
        _render(lambda run: meshes[run % len(meshes)], body, envelope, frames, seed, _TRAINING, report),
        _render(lambda run: fine, body, envelope, min(max(frames // 12, 300), 4000), seed, _VALIDATION, report),
        strangers,
        envelope.range_km,
        envelope.phase_deg,
    )
