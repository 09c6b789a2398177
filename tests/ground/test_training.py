import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

from celmnav import Camera, InputError, Model, Navigator, Spin
from celmnav.files.sequence import SequenceWriter
from celmnav.pipeline.canonical.workspace import POLE_X, WINDOW_PX
from celmnav_cli.main import main
from celmnav_ground import Renderer, finish_model, train_model, training_data
from celmnav_ground.graph import Runner
from celmnav_ground.layers import Flatten, Pool, to_onnx
from celmnav_ground.render import Sensor
from celmnav_ground.render.scenes import Envelope, random_pose
from celmnav_ground.shapes.procedural import random_body, sphere
from celmnav_ground.train.augment import augmented
from celmnav_ground.train.calibrate import novelty_limits
from celmnav_ground.train.front import front
from celmnav_ground.train.heads import fit_heads
from celmnav_ground.train.jobs import silent
from celmnav_ground.train.limb_entry import hull_entry
from celmnav_ground.train.windows import Batch

BODY = random_body(3, 1500, "bilobed")
CAMERA = Camera(240, 200, 1400.0, 1250.0, 122.0, 97.0, (-0.2, 0.1, 0.001, 0.001))
ENVELOPE = Envelope.for_camera(CAMERA, BODY.bounding_radius_km, (10, 60))
NEAR = Envelope((ENVELOPE.range_km[0], 2 * ENVELOPE.range_km[0]), (10, 60))


def shots(count, seed):
    rng, renderer = np.random.default_rng(seed), Renderer(BODY, CAMERA, sensor=Sensor(blur_px=0.5))
    poses = [random_pose(rng, NEAR, CAMERA, BODY.bounding_radius_km) for _ in range(count)]
    return [(renderer.render(*pose), pose) for pose in poses]


def errors_percent(model, with_attitude):
    navigator, errors = Navigator(model, CAMERA), []
    for image, pose in shots(30, 99):
        fix = navigator.fix(
            image, pose.attitude_wxyz, pose.sun, None, pose.body_attitude_wxyz if with_attitude else None
        )
        errors.append(100 * np.linalg.norm(fix.position_km - pose.position_km) / pose.range_km)
    assert np.isfinite(errors).sum() >= 26
    return np.nanmedian(errors)


@pytest.fixture(scope="module")
def data():
    return training_data(BODY, frames=1500, phase_deg=(0, 70))


@pytest.mark.parametrize("method", ["celm", "helme"])
def test_the_same_seed_gives_the_same_file_on_any_number_of_threads(monkeypatch, method):
    models = []
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        models.append(train_model(BODY, method, frames=600, phase_deg=(0, 70), seed=5))
    assert models[0].data == models[1].data
    assert errors_percent(models[0], with_attitude=False) < 6
    assert errors_percent(models[0], with_attitude=True) < 0.6


def test_a_sphere_s_labels_are_its_closed_form():
    examples = training_data(sphere(), frames=200, phase_deg=(0, 1), range_km=(200, 300)).validation.read()
    # An even disc's rms radius is its radius over root 2, and the window's half-width is 2.5 times that.
    assert np.median(examples["labels"], axis=0) == pytest.approx([0, 0, np.log(2.5 / np.sqrt(2))], abs=0.03)


def test_augmentation_moves_the_labels_with_the_picture(data):
    examples = data.training.read(0, 300)
    places = (np.arange(WINDOW_PX) + 0.5) / (WINDOW_PX / 2) - 1
    for example in examples:  # a dot on the centre of mass, alone
        x, y = places - example["labels"][0], places - example["labels"][1]
        example["window"] = 12 + 240 * np.exp(-(x**2 + y[:, None] ** 2) / 0.005)
    batch = augmented(examples, np.random.default_rng(0), roll_rad=0.7)
    dots = np.maximum(batch.window[:, 0] - 0.3, 0)
    found = np.column_stack([dots.sum(axis=1) @ places, dots.sum(axis=2) @ places]) / dots.sum(axis=(1, 2))[:, None]
    assert np.abs(found - batch.labels[:, :2]).mean() < 0.003
    poles = Rotation.from_euler("z", 0.7).apply(examples["side"][:, POLE_X : POLE_X + 3])
    np.testing.assert_allclose(batch.side[:, POLE_X : POLE_X + 3], poles, atol=1e-6)


@pytest.mark.parametrize("frames", [20, 300, 4000])
def test_about_one_sound_frame_in_a_hundred_is_refused_however_few_were_held_out(frames):
    samples = stats.logistic.rvs(size=(300, frames), random_state=0)
    assert 0.005 < stats.logistic.sf([novelty_limits(sample, 0)[1] for sample in samples]).mean() < 0.025


def test_the_stored_hull_reaches_as_far_as_the_mesh():
    import numba

    from celmnav.pipeline.limb.hull import farthest_vertex
    from celmnav.pipeline.limb.workspace import LIMB

    entry, limb = hull_entry(BODY), np.zeros(1, LIMB)
    limb["vertices"][0, : len(entry["vertices"])], limb["cube_map"] = entry["vertices"], entry["cube_map"]
    look_up = numba.njit(lambda records, x, y, z: farthest_vertex(records[0], (x, y, z)))
    directions = Rotation.random(500, 0).apply([0, 0, 1])
    found = [np.dot(look_up(limb, *direction), direction) for direction in directions]
    np.testing.assert_allclose(found, (directions @ BODY.vertices_km.T).max(axis=1) / BODY.radius_km, atol=3e-4)


def test_memory_does_not_grow_with_the_rows_and_an_own_graph_exports(data, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    peaks = []
    for rows in 10_240, 30_720:
        start = front()
        hidden = to_onnx(start.graph, start.picture, [Pool(size=4), Flatten()])
        tracemalloc.start()
        fitted = fit_heads(start, hidden, data, rows, 0, silent)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.4 * peaks[0]
    assert errors_percent(finish_model(fitted, data), with_attitude=False) < 8


def test_the_exported_cnn_agrees_with_keras_and_has_learnt(data):
    pytest.importorskip("tensorflow")
    from celmnav_ground.train import cnn, hcelm

    parts = cnn.train_parts(data, 0, silent, steps=64)
    fitted, batch, start = cnn.export(parts, data.known), Batch.of(data.validation.read(0, 200)), front()
    exported = Runner(fitted.graph.build(fitted.outputs))(**batch.inputs)
    picture = Runner(start.graph.build({"picture": start.picture}))(**batch.inputs)["picture"]
    expected = np.asarray(cnn.keras_network(parts)[0]([picture, batch.side]))
    np.testing.assert_allclose(exported["labels"], expected[:, :3], atol=5e-4)
    np.testing.assert_allclose(exported["log_sigmas"], expected[:, 3:6], atol=0.02)
    spread = np.abs(batch.labels - batch.labels.mean(axis=0)).mean()
    assert np.abs(exported["labels"] - batch.labels).mean() < 0.7 * spread
    hybrid = hcelm.fit(data, 0, silent, steps=16)
    labels = Runner(hybrid.graph.build(hybrid.outputs))(**batch.inputs)["labels"]
    assert np.abs(labels - batch.labels).mean() < 0.7 * spread


def test_training_from_a_sequence_with_neither_mesh_nor_spin(tmp_path, capsys):
    with SequenceWriter(tmp_path / "frames", CAMERA) as writer:
        for time_s, (image, pose) in enumerate(shots(500, 1)):
            writer.add(image, float(time_s), pose.attitude_wxyz, pose.sun, truth_km=pose.position_km)
    command = ["train", str(tmp_path / "frames"), "--out", str(tmp_path / "m.onnx"), "--shape-sigma", "0.03"]
    for code in 0, 2:  # the second time it must not replace the model
        with pytest.raises(SystemExit) as stop:
            main(command)
        assert stop.value.code == code
    assert "already exists" in capsys.readouterr().err
    model = Model.load(tmp_path / "m.onnx")
    assert model.metadata["body"]["shape_sigma"] == 0.03
    assert model.metadata["body"]["radius_km"] == pytest.approx(BODY.radius_km, rel=0.15)
    assert errors_percent(model, with_attitude=False) < 6
    image, pose = shots(1, 7)[0]  # a pole that training never had changes nothing
    fixes = [Navigator(model, CAMERA, spin).fix(image, *pose[1:3]) for spin in (None, Spin(10, 20))]
    assert fixes[0] == fixes[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "svm"}, "celm, cnn"), ({"range_km": (0.1, 5)}, "cannot fit"), ({"frames": 3}, "200 to")],
)
def test_bad_requests_are_refused_before_the_work(options, cause):
    with pytest.raises(InputError, match=cause):
        train_model(BODY, **options)
