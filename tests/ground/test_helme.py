"""The hierarchical navigation method, from renders to fixes."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from celmnav import Camera, Navigator
from celmnav_ground.graph import Runner
from celmnav_ground.render import Renderer
from celmnav_ground.render.scenes import Envelope, random_pose
from celmnav_ground.shapes.procedural import demo_body
from celmnav_ground.train import helme
from celmnav_ground.train.augment import contradictions
from celmnav_ground.train.finish import finish_model
from celmnav_ground.train.jobs import silent
from celmnav_ground.train.judge import with_novelty
from celmnav_ground.train.run import training_data
from celmnav_ground.train.windows import Batch, WindowSet


@pytest.fixture(scope="module")
def data():
    return training_data(demo_body(), frames=1600, phase_deg=(0, 70))


@pytest.fixture(scope="module")
def levels(data):
    examples = helme.Examples.of(data, 0)
    return examples, helme.FirstLevel.fit(examples, silent)


@pytest.fixture(scope="module")
def fitted(data, levels):
    return with_novelty(helme.finish(*levels, data, silent), data, 0, silent)


@pytest.fixture(scope="module")
def runner(fitted):
    return Runner(fitted.graph.build(fitted.outputs))


def range_error(labels, truth):
    return np.abs(labels[..., 2] - truth[..., 2]).mean(axis=-1)


def test_fusion_beats_every_descriptor_and_knowledge_helps(data, levels, runner):
    examples, first = levels
    held_out = Batch.of(data.validation.read())
    alone = range_error(first(examples.describe([held_out])).swapaxes(0, 1), held_out.labels)
    fused = [range_error(runner(**held_out.knowing(known).inputs)["labels"], held_out.labels) for known in range(3)]
    assert fused[2] < 0.9 * fused[0] and fused[0] < alone.min()


def test_the_second_level_never_sees_fitted_scores(levels):
    examples, first = levels
    seen, fitted = (
        range_error(scores.swapaxes(0, 1), examples.rows.labels) for scores in (first.scores, first(examples.rows))
    )
    assert (seen > 1.05 * fitted).all()


def test_sigmas_follow_errors_and_contradictions_look_novel(data, runner):
    held_out = Batch.of(data.validation.read())
    out = runner(**held_out.inputs)
    errors = np.abs(out["labels"] - held_out.labels)[np.argsort(out["log_sigmas"][:, 2]), 2]
    assert errors[:100].mean() < 0.8 * errors[-100:].mean()
    wrong = runner(**contradictions(data, np.random.default_rng(0), np.full(200, 2)).inputs)
    assert np.mean(wrong["novelty"] > out["novelty"].T) > 0.7  # the area under the ROC curve


def test_each_row_of_a_mixed_batch_gets_the_head_for_what_it_knows(data, runner):
    rows, known = Batch.of(data.validation.read(0, 30)), np.arange(30) % 3
    each = np.array([runner(**rows.knowing(state).inputs)["labels"] for state in range(3)])
    np.testing.assert_allclose(runner(**rows.knowing(known).inputs)["labels"], each[known, np.arange(30)], atol=1e-5)
    assert np.abs(each[0] - each[2]).mean() > 1e-3


def test_navigator_runs_it(data, fitted):
    shape, camera, rng = demo_body(), Camera.from_fov(256, 256, 10.0), np.random.default_rng(0)
    navigator, renderer, errors = Navigator(finish_model(fitted, data), camera), Renderer(shape, camera), []
    for _ in range(30):
        pose = random_pose(rng, Envelope.for_camera(camera, shape.bounding_radius_km, (5, 60)))
        fix = navigator.fix(renderer.render(*pose), pose.attitude_wxyz, pose.sun)
        if fix.ok:
            errors.append(np.linalg.norm(fix.position_km - pose.position_km) / pose.range_km)
    assert len(errors) >= 27 and np.mean(errors) < 0.05


def test_a_few_frames_without_spin_give_the_same_bytes_on_any_threads(data, monkeypatch):
    few, graphs = WindowSet(), []
    few.extend(data.training.read(0, 90))
    monkeypatch.setattr(helme, "_LEAST_ROWS", 400)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        with threadpool_limits(1):
            fitted = helme.fit(replace(data, training=few, known=0), 3, silent)
        graphs.append(fitted.graph.build(fitted.outputs))
    assert graphs[0] == graphs[1]
    runner, batch = Runner(graphs[0]), Batch.of(data.validation.read(0, 8))
    np.testing.assert_array_equal(runner(**batch.inputs)["labels"], runner(**batch.knowing(0).inputs)["labels"])
