"""Mass properties, decimation, procedural bodies and altered ones."""

import math

import numpy as np
import pytest
import trimesh

from celmnav.camera import Camera
from celmnav.errors import InputError
from celmnav_ground.render import Renderer
from celmnav_ground.render.decimate import decimated
from celmnav_ground.render.scenes import Envelope, random_pose
from celmnav_ground.shapes.alter import with_error, with_features
from celmnav_ground.shapes.procedural import KINDS, demo_body, random_body, sphere
from celmnav_ground.shapes.shape import Shape


def test_a_cone_has_its_centre_of_mass_a_quarter_of_the_way_up():
    cone = trimesh.creation.cone(radius=2, height=4, sections=400)
    shape = Shape(cone.vertices + np.array([1e4, -3, 0]), cone.faces)
    assert shape.radius_km == pytest.approx(4 ** (1 / 3), rel=1e-4)
    assert shape.centred().removed_offset_km == pytest.approx([1e4, -3, 1])
    assert shape.centred().scaled(2).bounding_radius_km == pytest.approx(6)


def test_a_face_with_a_missing_vertex_is_refused():
    with pytest.raises(InputError, match="missing"):
        Shape(sphere(1, 20).vertices_km, sphere(1, 20).faces + 1)


@pytest.mark.parametrize("kind", KINDS)
def test_random_bodies_are_closed_centred_and_repeatable(kind):
    body = random_body(11, 2000, kind)
    mesh = trimesh.Trimesh(body.vertices_km, body.faces)
    assert mesh.is_volume and len(mesh.faces) == 2000
    assert mesh.volume == pytest.approx(4 / 3 * math.pi)
    assert mesh.center_mass == pytest.approx([0, 0, 0], abs=1e-9)
    assert np.array_equal(body.vertices_km, random_body(11, 2000, kind).vertices_km)
    assert not np.allclose(body.vertices_km, random_body(12, 2000, kind).vertices_km, atol=0.02)


def test_decimation_keeps_the_silhouette_from_new_directions():
    fine, rng = demo_body(), np.random.default_rng(0)
    coarse = decimated(fine, 1000)
    assert 900 <= len(coarse.faces) <= 1000
    poses = [random_pose(rng, Envelope((20, 30)))[:2] for _ in range(30)]
    renderers = [Renderer(shape, Camera.from_fov(200, 200, 10)) for shape in (fine, coarse)]
    areas = [sum(renderer.silhouette(*pose).sum() for pose in poses) for renderer in renderers]
    assert math.sqrt(areas[1] / areas[0]) == pytest.approx(1, abs=5e-4)


def test_craters_dig_and_boulders_stand():
    ball = sphere(1, 8000)
    cratered, strewn = with_features(ball, 0, 20, 0), with_features(ball, 0, 0, 20)
    assert trimesh.Trimesh(cratered.vertices_km, cratered.faces).is_volume
    assert np.linalg.norm(cratered.vertices_km, axis=1).min() < 0.985
    assert np.linalg.norm(strewn.vertices_km, axis=1).min() > 0.998 and strewn.bounding_radius_km > 1.015


def test_shape_error_has_the_stated_sigma_in_size_and_centre():
    ball = sphere(5, 200)
    wrong = [with_error(ball, 0.02, seed) for seed in range(300)]
    assert np.std([each.radius_km for each in wrong]) / ball.radius_km == pytest.approx(0.02, rel=0.15)
    assert np.std([each.centre_of_mass_km for each in wrong]) / ball.radius_km == pytest.approx(0.02, rel=0.15)
