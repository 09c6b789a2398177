"""A model's `limb` entry: the hull, and the edge model trained on frames at the camera's own resolution."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy.spatial import ConvexHull

from celmnav.pipeline.limb.hull import cube_directions
from celmnav.pipeline.limb.solver import LimbSolver
from celmnav_ground.render import Renderer
from celmnav_ground.render.decimate import decimated
from celmnav_ground.render.scenes import Envelope, matrix
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.train.edge_model import fit_edge_model
from celmnav_ground.train.jobs import Report, in_order
from celmnav_ground.train.rendered import LARGEST_CAMERA, body_of
from celmnav_ground.train.shots import Shot, draw_pose, take_shot
from celmnav_ground.train.windows import Floats, WindowMaker

Result = TypeVar("Result")
MAX_FACES = 120_000
_JOB_FRAMES = 50
_RADIUS_PX = (12.0, 420.0)
_STREAM = 10  # of random numbers, past those of the windows


def hull_entry(shape: Shape) -> dict[str, Any]:
    """The vertices that matter, in body radii, and which reaches farthest in each direction."""
    vertices = (shape.vertices_km[ConvexHull(shape.vertices_km).vertices] / shape.radius_km).astype(np.float32)
    directions = cube_directions().astype(np.float32)
    farthest = np.array([[(line @ vertices.T).argmax(axis=1) for line in face] for face in directions])
    used, cube_map = np.unique(farthest, return_inverse=True)
    return {"vertices": vertices[used], "cube_map": cube_map.reshape(farthest.shape).astype(np.uint16)}


def over_large_shots(
    shape: Shape,
    envelope: Envelope,
    frames: int,
    seed: int,
    held_out: bool,
    make_reader: Callable[[], Callable[[Shot], Result | None]],
    report: Report,
) -> Iterator[Result]:
    """What a reader makes of each of many frames of the whole mesh. Each thread makes its own reader."""
    own, mesh = threading.local(), decimated(shape, MAX_FACES)

    def work(start: int) -> list[Result | None]:
        if not hasattr(own, "read"):
            own.read, own.renderer = make_reader(), Renderer(mesh, LARGEST_CAMERA)
        rng, results = np.random.default_rng([seed, _STREAM + held_out, start]), []
        for _ in range(min(_JOB_FRAMES, frames - start)):
            radius_px = _RADIUS_PX[0] * (_RADIUS_PX[1] / _RADIUS_PX[0]) ** rng.beta(1.8, 1.5)
            defocus = rng.uniform(1, 5) if radius_px > 60 and rng.random() < 0.1 else 1.0
            stars = round(radius_px) if not held_out and rng.random() < 0.15 else 0  # so many that some touch the limb
            shot = take_shot(rng, own.renderer, draw_pose(rng, envelope), radius_px, held_out, defocus, stars)
            results.append(own.read(shot))
        return results

    starts = range(0, frames, _JOB_FRAMES)
    for done, results in enumerate(in_order(work, starts), 1):
        yield from (result for result in results if result is not None)
        report("calibrating" if held_out else "rendering limbs", done, len(starts))


def _edge_reader(shape: Shape, hull: dict[str, Any]) -> Callable[[Shot], tuple[Floats, Floats] | None]:
    maker = WindowMaker(body_of(shape), LARGEST_CAMERA)
    untrained = dict.fromkeys(("weights_1", "weights_2", "weights_3", "variance_scale"), 0.0)
    solver = LimbSolver(hull | untrained, maker.state, maker.cutter.workspace)
    work, limb, state = maker.cutter.workspace[0], solver.workspace[0], maker.state[0]

    def read(shot: Shot) -> tuple[Floats, Floats] | None:
        """Each plane's features, and how far out the hull's true tangent lies from it."""
        if maker.cut(shot.image, *shot.pose, camera=shot.camera) is None:
            return None
        solver.describe(maker.frame)
        from_body_km = hull["vertices"] * shape.radius_km - shot.pose.position_km @ matrix(shot.pose.body_attitude_wxyz)
        seen = from_body_km @ state["body_from_cam"] @ work["virtual_from_cam"].T
        true_reach = ((seen[:, :2] / seen[:, 2:]).astype("f4") @ limb["normals"]).max(axis=0)
        found = limb["outermost"] >= 0
        offsets_px = (true_reach - limb["reach"] * work["half_width"]) / (limb["stride_px"] * work["pixel_size"])
        return limb["features"].T[found], offsets_px[found].astype(np.float32)

    return read


def limb_entry(shape: Shape, envelope: Envelope, frames: int, seed: int, report: Report) -> dict[str, Any]:
    """The entry, with its variances still to be calibrated."""
    hull = hull_entry(shape)
    planes = over_large_shots(shape, envelope, frames, seed, False, lambda: _edge_reader(shape, hull), report)
    features, offsets_px = map(np.concatenate, zip(*planes, strict=True))
    return hull | fit_edge_model(features, offsets_px, seed) | {"variance_scale": [1.0] * 3}
