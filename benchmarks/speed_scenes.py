"""What the speed benchmarks run on: rendered frames with sky noise, hostile frames, and a model of the paper's kind."""

import math
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from celmnav import Camera, Spin
from celmnav.pipeline.paper_labels import DELTA_RANGE
from celmnav_ground.render import Renderer, Sensor
from celmnav_ground.render.scenes import Envelope, random_pose
from celmnav_ground.shapes.procedural import demo_body
from celmnav_ground.shapes.read import read_shape

SHAPES = Path(__file__).resolve().parents[2] / "shared/data/shapes"
POLE = Spin(0.0, 90.0)
NOISY = Sensor(blur_px=0.6, offset=0.03, read_noise=0.008, full_well=20_000, stars=10, hot_pixels=20)
FRAMES = 9  # odd, so that the median falls on a frame; together more than the processor's inner caches hold


@cache
def body(model):
    """The mesh of a shipped model. Real bodies need the check data."""
    if model == "demo":
        return demo_body()
    if not SHAPES.is_dir():
        pytest.skip("the check data is not beside the repository")
    return read_shape(SHAPES / f"{model}.ply")


def camera(side_px):
    return Camera.from_fov(side_px, side_px, 10.0)


@lru_cache(maxsize=4)
def frames(model="demo", side_px=1024, kind="uint8"):
    """(image, attitude, sun) at even steps over the paper's ranges, in any light to 80 degrees of phase."""
    shape, lens, rng = body(model), camera(side_px), np.random.default_rng(7)
    renderer = Renderer(shape, lens, sensor=replace(NOISY, bits=8 if kind == "uint8" else 16))
    made = []
    for seed, range_km in enumerate(np.linspace(*Envelope.for_camera(lens, shape.bounding_radius_km).range_km, FRAMES)):
        half = rng.uniform(0, math.pi)
        turned = math.cos(half), 0, 0, math.sin(half)  # about POLE
        envelope = Envelope((range_km, range_km), (5, 80))
        pose = random_pose(rng, envelope, lens, shape.bounding_radius_km, body_attitude_wxyz=turned)
        image = renderer.render(*pose, seed=seed)
        made.append(((image / 65535).astype(np.float32) if kind == "float32" else image, pose.attitude_wxyz, pose.sun))
    return made


def _stars(rng):
    points = np.zeros((1024, 1024), np.float32)
    points[tuple(rng.integers(0, 1024, (2, 5000)))] = rng.uniform(400, 4000, 5000)
    return cv2.GaussianBlur(points, (0, 0), 1.2)


def _disc(v, u):
    """A pattern that reaches the frame's edge is refused at once; one inside this disc goes through every stage."""
    return np.hypot(v - 512, u - 512) < 490


# What makes the most work for segmentation and for the limb, from a generator, the pixels' places and a good frame.
HOSTILE = {
    "noise": lambda rng, v, u, good: rng.integers(0, 256, v.shape),
    "checkerboard": lambda rng, v, u, good: 200 * ((v // 4 + u // 4) % 2),
    "5,000 stars": lambda rng, v, u, good: _stars(rng) + rng.normal(8, 2, v.shape),
    "a disc of noise": lambda rng, v, u, good: 200 * rng.integers(0, 2, v.shape)[v // 4, u // 4] * _disc(v, u),
    "a disc of checkerboard": lambda rng, v, u, good: 200 * ((v // 4 + u // 4) % 2) * _disc(v, u),
    "a disc of dots": lambda rng, v, u, good: 200 * (v // 4 % 2) * (u // 4 % 2) * _disc(v, u),
    "a disc of rings": lambda rng, v, u, good: 200 * (np.hypot(v - 512, u - 512) // 8 % 2) * _disc(v, u),
    "a disc of stars": lambda rng, v, u, good: (_stars(rng) + rng.normal(8, 2, v.shape)) * _disc(v, u),
    "a large body among 5,000 stars": lambda rng, v, u, good: good + _stars(rng),
    "a large body": lambda rng, v, u, good: good,
}


def hostile_frame(name):
    """(image, attitude, sun), 1024 x 1024."""
    good, *pose = frames()[0]
    image = HOSTILE[name](np.random.default_rng(3), *np.indices(good.shape), good)
    return np.clip(image, 0, 255).astype(np.uint8), *pose


def _sound(share):
    return np.random.default_rng(5).random((1024, 1024)) < share


# A change to the image, and the camera's mask.
AWKWARD = {
    "a camera that masks 1,000 hot pixels": (np.asarray, _sound(0.999)),
    "a camera that masks its corners": (np.asarray, np.hypot(*np.indices((1024, 1024)) - 512) < 512),
    "5 % NaN": (lambda image: np.where(_sound(0.95), image, np.float32(np.nan)), None),
    "big-endian int16, as in FITS": (lambda image: image.astype(">i2"), None),
    "float64": (lambda image: image.astype(float), None),
    "one channel of three": (lambda image: np.dstack([image] * 3)[..., 1], None),
    "stored by columns": (np.asfortranarray, None),
}


def awkward_frames(name):
    change, mask = AWKWARD[name]
    return replace(camera(1024), mask=mask), [(change(image), *pose) for image, *pose in frames()]


@cache
def paper_scene(training=150, validation=30):
    """A five-level CELM, briefly trained in the paper's scenario, and frames from that scenario with sky noise."""
    from celmnav_ground.study import bodies, cloud, export, preprocess
    from celmnav_ground.study.fitting import fit_heads
    from celmnav_ground.study.frames import Dataset
    from celmnav_ground.study.networks import Architecture, with_head
    from celmnav_ground.study.store import to_bytes

    shape = demo_body().scaled(bodies.BOUNDING_RADIUS_KM / demo_body().bounding_radius_km)
    sizes, count = (training, validation), training + validation
    dataset = Dataset.decoded([to_bytes(preprocess.render_frames(shape, 0, training, count, 0, 0.0))], sizes)
    encoder = Architecture(5, "orthogonal", "relu", "mean").encoder(0)
    fit = fit_heads(dataset, encoder, {DELTA_RANGE: [5]}, [1.0, 100.0], sizes)
    layers, outputs = with_head(encoder, fit[f"{DELTA_RANGE}.beta"]), fit[f"{DELTA_RANGE}.validation"]
    model = export.export(dataset, DELTA_RANGE, layers, outputs, export.describe_body(shape), {"method": "CELM"})

    renderer = Renderer(shape, cloud.CAMERA, preprocess.SURFACE, replace(preprocess.SENSOR, read_noise=0.008))
    poses = map(cloud.make_cloud(FRAMES, 1).pose, range(FRAMES))
    return model, [(renderer.render(*pose), pose.attitude_wxyz, pose.sun) for pose in poses]
