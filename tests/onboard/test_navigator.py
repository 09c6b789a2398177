import dataclasses
import json
import math
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celmnav import Camera, Navigator, Spin, Status
from celmnav.board.stored import StoredFrames
from celmnav.files.sequence import Sequence
from celmnav.pipeline.frames import Stager
from discs import LEVEL, SUN_BEHIND_CAMERA, disc, noise

STORED = StoredFrames.load("bench")
FRAMES = list(STORED.frames.values())
FRAME, TRUTH_KM = FRAMES[1], STORED.truth_km[1]


@pytest.fixture(scope="module")
def navigator():
    return Navigator("demo", STORED.camera, STORED.spin_for("pole"))


def fix_of(navigator, **changes):
    return navigator.fix(*FRAME._replace(**changes)[:6])


def apart_percent(a_km, b_km):
    return 100 * np.linalg.norm(a_km - b_km) / np.linalg.norm(b_km)


@pytest.mark.parametrize(
    ("known", "source", "limit"), [("sun", "network", 6), ("pole", "limb", 0.3), ("phase", "limb", 0.3)]
)
def test_fixes_are_near_the_truth(known, source, limit):
    navigator = Navigator("demo", STORED.camera, STORED.spin_for(known))
    fixes = [frame.solve(navigator) for frame in FRAMES]
    assert [fix.source for fix in fixes] == [source] * len(FRAMES)
    assert np.mean(list(map(apart_percent, (fix.position_km for fix in fixes), STORED.truth_km))) < limit


def test_the_limb_finds_the_rotation_phase(navigator):
    for frame in FRAMES:
        assert abs((frame.solve(navigator).rotation_deg - STORED.spin.w_deg(frame.time_s) + 180) % 360 - 180) < 1


@pytest.mark.parametrize(("width", "height"), [(200, 200), (201, 133), (1024, 1024), (777, 1025)])
@pytest.mark.parametrize("radius_share", [0.05, 0.35])
def test_a_symmetric_disc_has_no_half_pixel_bias(width, height, radius_share):
    camera = Camera.from_fov(width, height, 10)
    image = disc(width, height, camera.cx, camera.cy, radius_share * min(width, height))
    fix = Navigator("demo", camera).fix(image, LEVEL, SUN_BEHIND_CAMERA)
    np.testing.assert_allclose(fix.centroid_px, (camera.cx, camera.cy), atol=0.12)
    np.testing.assert_allclose(fix.bearing, (0, 0, 1), atol=0.12 / camera.fx)


def test_every_layout_gives_the_same_bits(navigator):
    image, expected = FRAME.image, fix_of(navigator)
    wide = np.zeros((1024, 2048), np.uint8)
    wide[:, ::2] = image
    frozen = np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape)
    unaligned = np.frombuffer(b"\0" + image.astype("<u2").tobytes(), "<u2", offset=1).reshape(image.shape)
    layouts = [np.asfortranarray(image), wide[:, ::2], image[::-1].copy()[::-1], frozen, unaligned, image[..., None]]
    for layout in layouts + [image.astype(kind) for kind in (">u2", "<u2", ">i2", "i8", "f4", ">f4", "f8", "f2")]:
        assert fix_of(navigator, image=layout) == expected


@pytest.mark.parametrize("kind", ["u1", "<u2", ">u2", "f4", "f8"])
@pytest.mark.parametrize("masked", [False, True])
def test_a_frame_stored_by_columns_is_the_same_frame(kind, masked):
    image = np.random.default_rng(0).integers(0, 256, (77, 203)).astype(kind)
    mask = image > (20 if masked else -1)
    staged = Stager(dataclasses.replace(Camera.from_fov(203, 77, 10), mask=mask))(np.asfortranarray(image))
    np.testing.assert_array_equal(staged, np.where(mask, image, np.nan))


def test_scattered_missing_pixels_hardly_move_the_fix(navigator):
    image = np.ma.masked_array(FRAME.image, np.random.default_rng(0).random(FRAME.image.shape) < 0.03)
    assert apart_percent(fix_of(navigator, image=image).position_km, fix_of(navigator).position_km) < 0.3


@pytest.mark.parametrize("limb", [True, False])
def test_turning_shifting_and_dimming_hardly_move_the_fix(limb):
    rotation = pytest.importorskip("scipy.spatial.transform").Rotation
    navigator = Navigator("demo", STORED.camera, STORED.spin_for("pole"), limb=limb)
    expected, attitude = fix_of(navigator).position_km, rotation.from_quat(FRAME.attitude_wxyz, scalar_first=True)
    turned = (attitude * rotation.from_euler("z", 90, degrees=True)).as_quat(scalar_first=True)
    moved = dataclasses.replace(STORED.camera, cx=STORED.camera.cx + 3, cy=STORED.camera.cy - 5)
    for fix in (
        fix_of(navigator, image=np.rot90(FRAME.image), attitude_wxyz=turned),
        fix_of(navigator, image=FRAME.image * np.float32(1e-5) + np.float32(0.002)),
        fix_of(Navigator("demo", moved, navigator.spin, limb=limb), image=np.roll(FRAME.image, (-5, 3), (0, 1))),
    ):
        assert apart_percent(fix.position_km, expected) < 0.4


def test_output_frames_agree_with_scipy():
    rotation = pytest.importorskip("scipy.spatial.transform").Rotation
    spin = STORED.spin
    angles = [90 + spin.pole_ra_deg, 90 - spin.pole_dec_deg, spin.w_deg(FRAME.time_s)]
    reference_from_as = rotation.from_euler("ZXZ", angles, degrees=True)
    reference_from = {
        "AS": reference_from_as,
        "camera": rotation.from_quat(FRAME.attitude_wxyz, scalar_first=True),
        "W": rotation.align_vectors([reference_from_as.apply([0, 0, 1]), FRAME.sun], np.eye(3)[[2, 0]], [np.inf, 1])[0],
    }
    plain = fix_of(Navigator("demo", STORED.camera, spin))
    for frame, turn in reference_from.items():
        fix, matrix = fix_of(Navigator("demo", STORED.camera, spin, frame=frame)), turn.as_matrix()
        np.testing.assert_allclose(matrix @ fix.position_km, plain.position_km, rtol=1e-9)
        np.testing.assert_allclose(matrix @ fix.covariance_km2 @ matrix.T, plain.covariance_km2, rtol=1e-7)
    tumbling = fix_of(Navigator("demo", STORED.camera), body_attitude_wxyz=reference_from_as.as_quat(scalar_first=True))
    assert tumbling.source == "limb"
    assert apart_percent(tumbling.position_km, plain.position_km) < 1e-4


def test_attitude_and_shape_sigmas_match_monte_carlo():
    rotation = pytest.importorskip("scipy.spatial.transform").Rotation
    exact = fix_of(Navigator("demo", STORED.camera, attitude_sigma_rad=0, shape_sigma=0))
    navigator = Navigator("demo", STORED.camera, attitude_sigma_rad=0.004, shape_sigma=0.02)
    fix, rng = fix_of(navigator), np.random.default_rng(0)
    scatter = rotation.from_rotvec(rng.normal(0, 0.004, (40_000, 3))).apply(exact.position_km.copy())
    scatter = scatter * rng.normal(1, 0.02, (40_000, 1))
    scatter += rng.normal(0, 0.02 * navigator.model.metadata["body"]["radius_km"], scatter.shape)
    ratios = np.linalg.eigvals(np.linalg.solve(np.cov(scatter.T), fix.covariance_km2 - exact.covariance_km2))
    np.testing.assert_allclose(ratios, 1, atol=0.04)
    assert np.array_equal(fix.covariance_km2, fix.covariance_km2.T)
    assert np.linalg.eigvalsh(fix.bias_covariance_km2).min() > 0
    assert np.linalg.eigvalsh(fix.covariance_km2 - fix.bias_covariance_km2).min() > 0


def without_rows(image, share):
    rows = np.flatnonzero(image.max(axis=1) > 40)
    damaged = image.copy()
    damaged[rows[len(rows) // 2] : rows[int(len(rows) * (0.5 + share))]] = 0
    return damaged


def hidden_half(image):
    columns = np.flatnonzero(image.max(axis=0) > 40)
    return np.ma.masked_array(image, np.broadcast_to(np.arange(1024) > columns.mean(), image.shape))


def wild_floats():
    image = FRAME.image.astype(np.float32)
    image[500:530] = np.random.default_rng(0).integers(0, 2**32, (30, 1024), np.uint32).view(np.float32)
    return image


BAD = {
    "empty": (lambda: {"image": np.zeros((1024, 1024), np.uint8)}, "no_body"),
    "noise": (lambda: {"image": noise(1024, 1024)}, "no_body"),
    "white": (lambda: {"image": np.full((1024, 1024), 255, np.uint8)}, "no_body"),
    "all NaN": (lambda: {"image": np.full((1024, 1024), np.nan)}, "no_body"),
    "a dot": (lambda: {"image": disc(1024, 1024, 300, 402, 2.2)}, "too_small"),
    "cut": (lambda: {"image": disc(1024, 1024, 30, 400, 90)}, "truncated"),
    "overfilling": (lambda: {"image": disc(1024, 1024, 500, 500, 600)}, "truncated"),
    "half masked": (lambda: {"image": hidden_half(FRAME.image)}, "truncated"),
    "overexposed": (lambda: {"image": np.minimum(FRAME.image * 8.0, 255)}, "saturated"),
    "lost rows": (lambda: {"image": without_rows(FRAME.image, 0.1)}, "damaged"),
    "wild floats": (lambda: {"image": wild_floats()}, "damaged"),
    "small": (lambda: {"image": FRAME.image[:100]}, "wrong_size"),
    "colour": (lambda: {"image": np.zeros((1024, 1024, 3))}, "wrong_size"),
    "complex": (lambda: {"image": np.zeros((1024, 1024), np.complex64)}, "wrong_size"),
    "no image": (lambda: {"image": None}, "wrong_size"),
    "zero quaternion": (lambda: {"attitude_wxyz": (0, 0, 0, 0)}, "bad_attitude"),
    "long quaternion": (lambda: {"attitude_wxyz": (1, 1, 0, 0)}, "bad_attitude"),
    "NaN quaternion": (lambda: {"attitude_wxyz": (math.nan, 1, 0, 0)}, "bad_attitude"),
    "scalar quaternion": (lambda: {"attitude_wxyz": 0.5}, "bad_attitude"),
    "bad body attitude": (lambda: {"body_attitude_wxyz": "1000"}, "bad_attitude"),
    "negative sigma": (lambda: {"attitude_sigma_rad": -1}, "bad_attitude"),
    "zero Sun": (lambda: {"sun": (0, 0, 0)}, "bad_sun"),
    "NaN Sun": (lambda: {"sun": (1, math.nan, 0)}, "bad_sun"),
    "infinite Sun": (lambda: {"sun": (math.inf, 0, 0)}, "bad_sun"),
    "Sun behind the body": (lambda: {"sun": -TRUTH_KM}, "out_of_envelope"),
    "a sphere": (lambda: {"image": disc(1024, 1024, 500, 500, 200)}, "inconsistent"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_frame_is_named_and_counted_and_leaves_no_trace(navigator, name):
    changes, status = BAD[name]
    before, count = fix_of(navigator), navigator.counts[Status(status)]
    bad = fix_of(navigator, **changes())
    assert (bad.status, bad.ok, bad.source) == (status, False, "")
    assert np.isnan([*bad.position_km, *bad.covariance_km2.ravel(), bad.range_km]).all()
    assert navigator.counts[Status(status)] == count + 1
    assert fix_of(navigator) == before
    assert fix_of(navigator, **changes()) == bad


def test_a_body_far_nearer_than_the_envelope_is_refused():
    camera = Camera.from_fov(300, 300, 100)
    for model in "didymos", "lutetia":
        fix = Navigator(model, camera).fix(disc(300, 300, 150, 150, 100), LEVEL, SUN_BEHIND_CAMERA)
        assert fix.status == "out_of_envelope"


def test_what_was_seen_is_reported_without_a_fix(navigator):
    good, bad = fix_of(navigator), fix_of(navigator, sun=(0, 0, 0))
    np.testing.assert_allclose(bad.centroid_px, good.centroid_px, atol=1)
    np.testing.assert_allclose(bad.bearing, good.bearing, atol=2e-4)


def test_time_and_spin_are_needed_only_when_used():
    assert fix_of(Navigator("demo", STORED.camera, STORED.spin), time_s=None).status == "bad_time"
    assert fix_of(Navigator("demo", STORED.camera, STORED.spin_for("pole")), time_s=None).ok
    assert fix_of(Navigator("demo", STORED.camera, STORED.spin_for("pole"), frame="AS")).status == "no_attitude"


@pytest.mark.parametrize("clutter", ["dead pixels", "hot pixels", "moon", "streak"])
def test_the_limb_survives_clutter(navigator, clutter):
    image, rng, clean = FRAME.image.astype(np.float32), np.random.default_rng(1), fix_of(navigator)
    left, top, width, height = clean.box_px.astype(int)
    if clutter == "moon":
        image += disc(1024, 1024, left + 1.2 * width, top + height / 2, 0.08 * width)
    elif clutter == "streak":
        image[top + height // 3, max(left - 60, 0) : left + width + 60] = 255
    else:
        image[tuple(rng.integers(0, 1024, (2, 500)))] = math.nan if clutter == "dead pixels" else 255
    assert apart_percent(fix_of(navigator, image=image).position_km, TRUTH_KM) < 0.5


@given(st.lists(st.floats(), min_size=9, max_size=9), st.integers(0, 1000))
def test_nothing_raises_and_ok_means_finite(navigator, numbers, seed):
    image = FRAME.image.copy()
    image[seed : seed + seed % 50] = np.random.default_rng(seed).integers(0, 256, 1024)
    for fix in navigator.fix(image, numbers[:4], numbers[4:7], *numbers[7:8]), fix_of(navigator, image=image):
        assert fix.ok == np.isfinite(fix.covariance_km2).all() == np.isfinite(fix.position_km).all()


def test_a_fix_never_changes(navigator):
    fix = fix_of(navigator)
    kept = fix.position_km.copy()
    FRAMES[0].solve(navigator)
    assert np.array_equal(fix.position_km, kept)
    with pytest.raises(ValueError, match="read-only"):
        fix.position_km[0] = 0
    with pytest.raises(AttributeError):
        fix.range_km = 0


_AFTER_START_UP = """
import json, resource, sys
import numba, numpy as np
from numba.core import event
from numba.core.runtime import rtsys
from celmnav import Navigator
from celmnav.board.stored import StoredFrames

stored = StoredFrames.load("selftest")
navigator = Navigator("demo", stored.camera, stored.spin_for("pole"))
heavy = sorted({"onnx", "cv2", "trimesh", "sklearn", "matplotlib", "tensorflow"} & set(sys.modules))
control = numba.njit(lambda: np.zeros(3))
control()
frames = [frame for frame in stored.frames.values() if frame.image is not None]
frames += [frames[0]._replace(image=np.asfortranarray(frames[0].image.astype(kind))) for kind in (">u2", "f8")]
frames += [frame._replace(image=frame.image.copy()) for frame in frames[:8]]
failing = [frame for frame in frames if not frame.solve(Navigator("demo", stored.camera)).ok][:6]
with event.install_recorder("numba:compile") as compiles:
    start = rtsys.get_allocation_stats().alloc
    for count in range(100_000):
        pool = frames if count < 2000 or count % 10 == 0 else failing
        pool[count // 10 % len(pool)].solve(navigator)
        if count == 2000:
            settled = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    allocations = rtsys.get_allocation_stats().alloc - start
control()
print(json.dumps({
    "heavy": heavy, "compiles": len(compiles.buffer), "allocations": allocations,
    "control": rtsys.get_allocation_stats().alloc - start,
    "growth_kb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - settled,
}))
"""


@pytest.mark.slow
def test_nothing_is_compiled_or_allocated_over_100_000_frames():
    environment = os.environ | {"NUMBA_NRT_STATS": "1"}
    result = subprocess.run([sys.executable, "-c", _AFTER_START_UP], env=environment, capture_output=True, check=True)
    measured = json.loads(result.stdout)
    assert (measured["heavy"], measured["compiles"], measured["allocations"]) == ([], 0, 0)
    assert measured["control"] > 0  # the counter does count
    assert measured["growth_kb"] < 1024


def test_threads_may_start_navigators_together():
    code = """
from concurrent.futures import ThreadPoolExecutor
from celmnav import Camera, Navigator
list(ThreadPoolExecutor(6).map(Navigator, ["demo"] * 6, [Camera.from_fov(64, 64, 10)] * 6))
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_no_frame_is_copied_or_made(navigator):
    strided = np.asfortranarray(FRAME.image)
    tracemalloc.start()
    for image in FRAME.image, strided:
        fix_of(navigator, image=image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000


@pytest.mark.parametrize(
    ("folder", "model", "limits"),
    [
        ("rosetta_67p", "67p", (1.7, 1.1)),
        ("blender/didymos", "didymos", (3, 0.3)),
        ("blender/hartley2", "hartley2", (3, 0.5)),
        ("blender/lutetia", "lutetia", (3, 0.3)),
        ("blender/67p", "67p", (3, 0.3)),
    ],
)
def test_shipped_models_on_frames_from_elsewhere(shared_data, folder, model, limits):
    sequence = Sequence(shared_data / folder)
    frames = list(sequence.frames())
    for spin, limit in zip((None, Spin.load(sequence.folder / "pole.json")), limits, strict=True):
        navigator = Navigator(model, sequence.camera, spin)
        fixes = [(navigator.fix(image, row.attitude_wxyz, row.sun), row.truth_km) for row, image in frames]
        errors = [apart_percent(fix.position_km, truth_km) for fix, truth_km in fixes if fix.ok]
        assert len(errors) >= 0.97 * len(frames)
        assert np.mean(errors) < limit


@pytest.mark.parametrize(("spin_file", "limit"), [(None, 0.1), ("pole.json", 0.05)])
def test_shipped_models_refuse_each_others_bodies(shared_data, spin_file, limit):
    bodies, passed = ("didymos", "hartley2", "lutetia", "67p"), []
    for body in bodies:
        sequence = Sequence(shared_data / "blender" / body)
        frames, spin = list(sequence.frames()), spin_file and Spin.load(sequence.folder / spin_file)
        for navigator in (Navigator(model, sequence.camera, spin) for model in bodies if model != body):
            passed += [navigator.fix(image, row.attitude_wxyz, row.sun).ok for row, image in frames]
    assert np.mean(passed) < limit
