"""Fewer faces with the same silhouette."""

from dataclasses import replace

import numpy as np

from celmnav.camera import Camera
from celmnav_ground.render.renderer import Renderer
from celmnav_ground.render.scenes import look_at
from celmnav_ground.shapes.procedural import spread_directions
from celmnav_ground.shapes.shape import Shape

VIEWS = 16


def decimated(shape: Shape, faces: int) -> Shape:
    """Collapse edges, then move the surface outward or inward until the mean silhouette has its old area.

    Collapsing shaves off the small peaks that make the outline, and a smaller body would bias every range.
    """
    coarse = shape.collapsed(faces)
    if coarse is shape:
        return shape

    def grown(distance_km: float) -> Shape:
        return replace(coarse, vertices_km=coarse.vertices_km + distance_km * coarse.vertex_normals)

    trial_km, range_km = 0.002 * shape.radius_km, 40 * shape.bounding_radius_km
    wanted, plain, trial = (_silhouette_area(each, range_km) for each in (shape, coarse, grown(trial_km)))
    return grown(trial_km * (wanted - plain) / (trial - plain))


def _silhouette_area(shape: Shape, range_km: float) -> float:
    renderer = Renderer(shape, Camera.from_fov(160, 160, 3.0))
    # From afar opposite views have the same silhouette, so one hemisphere is enough.
    positions_km = range_km * spread_directions(2 * VIEWS)[:VIEWS]
    return float(np.sum([renderer.silhouette(each, look_at(each)) for each in positions_km], dtype=float))
