"""The study's networks, labels, fits, config and findings, without a cluster."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sklearn.linear_model import Ridge

from celmnav.errors import InputError
from celmnav.pipeline.paper_labels import LABELLINGS
from celmnav_ground.shapes.procedural import sphere
from celmnav_ground.study import findings
from celmnav_ground.study.bodies import BOUNDING_RADIUS_KM, find_bodies, make_body
from celmnav_ground.study.cases import Case, choose_cases
from celmnav_ground.study.cloud import CAMERA, make_cloud
from celmnav_ground.study.config import PRESETS, load_config
from celmnav_ground.study.cost import estimate_s
from celmnav_ground.study.fitting import fit_heads
from celmnav_ground.study.frames import Dataset
from celmnav_ground.study.labels import Labels, true_labels
from celmnav_ground.study.networks import Architecture, feature_count, feature_runner, pack, predict, unpack, with_head
from celmnav_ground.study.plan import Plan
from celmnav_ground.study.preprocess import render_frames
from celmnav_ground.study.published import LETTERS, TABLE_4
from celmnav_ground.study.results import Fit, Outcome, Results, Trial
from celmnav_ground.study.store import to_bytes

RELU = Architecture(5, "orthogonal", "relu", "mean")


def dataset_of(shape, sizes, noise_dn=0.0):
    return Dataset.decoded([to_bytes(render_frames(shape, 0, sizes[0], sum(sizes), 0, noise_dn))], sizes[:2])


@pytest.fixture(scope="module")
def body():
    return make_body("body", 3, PRESETS["smoke"])


@pytest.fixture(scope="module")
def dataset(body):
    return dataset_of(body, (50, 15, 15))


def test_parameter_counts_are_the_papers():
    counts = [pack(RELU.at_depth(depth).encoder(0)).size for depth in range(1, 6)]
    assert counts == [160, 4800, 23296, 97152, 392320]
    network = with_head(RELU.encoder(0), np.zeros((feature_count(5), 3)))
    assert [pack([layer]).size for layer in (*network[:-2:2], network[-1])] == [160, 4640, 18496, 73856, 295168, 12291]


def test_the_paper_preset_is_the_papers_protocol():
    plan = Plan.of(PRESETS["paper"], list(LETTERS))
    assert [str(case) for case in plan.cases] == [f"{body}{number}" for number in "12345" for body in "DHLP"]
    assert set(TABLE_4) == set(map(str, plan.cases))
    assert len(plan.encoders) * len(plan.config.depths) == 360
    assert (len(plan.config.cs), len(plan.cnn_settings(plan.cases[0])), plan.config.frames) == (9, 45, 17_500)


def test_the_standard_preset_is_estimated_near_90_minutes_on_two_cores():
    assert 70 < sum(estimate_s(Plan.of(PRESETS["standard"], list(LETTERS))).values()) / 2 / 60 < 110


def test_the_standard_preset_trains_cnns_for_one_labelling_of_every_body_and_all_of_the_last():
    assert " ".join(map(str, Plan.of(PRESETS["standard"], list(LETTERS)).with_cnn)) == "D1 H1 L1 P1 P2 P3 P4 P5"


def test_kernel_distributions_and_prefixes():
    uniform, normal, orthogonal = (
        RELU._replace(kernels=name).encoder(1) for name in ("uniform", "normal", "orthogonal")
    )
    assert np.abs(uniform[8].kernels).max() <= 1
    assert (uniform[8].kernels.var(), normal[8].kernels.var()) == pytest.approx((1 / 3, 1), rel=0.02)
    rows = orthogonal[8].kernels.reshape(256, -1)
    np.testing.assert_allclose(rows @ rows.T, np.eye(256), atol=1e-5)
    assert np.array_equal(pack(RELU.at_depth(3).encoder(1)), pack(orthogonal[:6]))
    assert not np.array_equal(pack(RELU.encoder(2)), pack(orthogonal))


def test_a_packed_network_gives_the_same_outputs(dataset):
    rng = np.random.default_rng(0)
    layers = with_head(RELU.encoder(0), rng.normal(size=(4096, 4)), rng.normal(size=4))
    windows = dataset.test.windows[:3]
    assert np.array_equal(predict(unpack(RELU, pack(layers)), windows), predict(layers, windows))


def test_the_cloud_fills_the_papers_limits_with_north_up():
    cloud = make_cloud(17_500, 0)
    x, y, z = cloud.position_w_km.T
    values = np.linalg.norm([x, y, z], axis=0), np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))
    np.testing.assert_allclose([(v.min(), v.max()) for v in values], [(5, 30), (-90, 90), (-45, 45)], atol=0.05)
    pose = cloud.pose(7)
    right, down, ahead = Rotation.from_quat(pose.attitude_wxyz, scalar_first=True).as_matrix().T
    np.testing.assert_allclose(ahead, -pose.position_km / pose.range_km, atol=1e-12)
    assert abs(right[2]) < 1e-12
    assert down[2] < 0


def test_a_body_fills_the_view_at_5_km(body):
    assert np.degrees(np.arcsin(body.bounding_radius_km / 5)) == pytest.approx(5)


def test_the_range_label_is_that_at_which_a_sphere_would_look_as_in_the_window():
    train = dataset_of(sphere(BOUNDING_RADIUS_KM), (40, 0, 0)).train
    x, y, _ = train.position_w_km.T
    lit = x > 0.8 * train.range_km
    assert len(set(train.gamma_px[lit])) > 1
    for window, labels in zip(train.windows[lit], true_labels("delta_range", train)[lit], strict=True):
        rows, columns = np.nonzero(window > 20)
        diameter_px = max(np.ptp(rows), np.ptp(columns)) + 1
        assert labels[2] == pytest.approx(2 * CAMERA.fx * BOUNDING_RADIUS_KM / diameter_px, rel=0.06)
    sunward_u = np.sign(y[lit])  # seen from +Y with north up, the Sun on +X is to the left
    assert np.array_equal(np.sign(true_labels("delta_range", train)[lit, 0]), sunward_u)


def test_as_labels_are_in_the_axes_of_the_rendered_body(dataset):
    train, cloud = dataset.train, make_cloud(50, 0)
    attitudes = Rotation.from_quat([cloud.pose(index).body_attitude_wxyz for index in range(50)], scalar_first=True)
    wanted = attitudes.inv().apply(cloud.position_w_km) * train.gamma_px[:, None] / 128
    np.testing.assert_allclose(true_labels("as_cartesian", train), wanted, atol=1e-9)


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_true_labels_span_0_to_1_and_decode_to_the_truth(dataset, labelling):
    labels = Labels.fitted(labelling, dataset.train)
    assert labels.width == (4 if "spherical" in labelling else 3)
    scaled = labels.encode(dataset.train)
    np.testing.assert_allclose([scaled.min(axis=0), 1 - scaled.max(axis=0)], 0, atol=1e-12)
    assert labels.mean_error(labels.encode(dataset.test), dataset.test) < 1e-9


def test_only_training_frames_get_random_padding_and_noise(body):
    clean, noisy, centred = dataset_of(body, (3, 2, 0)), dataset_of(body, (3, 2, 0), 20.0), dataset_of(body, (0, 5, 0))
    assert (clean.train.origin_px != centred.validation.origin_px[:3]).any(axis=1).all()
    assert np.array_equal(noisy.validation.windows, centred.validation.windows[3:])
    for before, after, gamma_px in zip(clean.train.windows, noisy.train.windows, clean.train.gamma_px, strict=True):
        added = (after - before.astype(float))[(before > 80) & (before < 200)]
        assert added.std() == pytest.approx(20 * 128 / gamma_px, rel=0.15)


def test_shared_fits_equal_scikit_learns_separate_ones(dataset):
    depths, cs = {"delta_range": (3, 5), "w_spherical": (5,), "as_cartesian": (3,)}, (0.01, 1.0)
    result = fit_heads(dataset, RELU.encoder(0), depths, cs, (50, 15))
    for name, own in depths.items():
        labels, errors, outputs = Labels.fitted(name, dataset.train), [], []
        for depth in own:
            runner = feature_runner(RELU.at_depth(depth).encoder(0), [depth])
            train, held = (runner(window=x.windows[:, None])[str(depth)] for x in (dataset.train, dataset.validation))
            for c in cs:
                ridge = Ridge(1 / c, fit_intercept=False).fit(train.astype(float), labels.encode(dataset.train))
                outputs.append(ridge.predict(held))
                errors.append(labels.mean_error(outputs[-1], dataset.validation))
        np.testing.assert_allclose(result[f"{name}.errors"].ravel(), errors, rtol=2e-3)
        np.testing.assert_allclose(result[f"{name}.validation"], outputs[np.argmin(errors)], atol=2e-3)


def test_cases_are_chosen_by_name_body_or_labelling():
    chosen = choose_cases(["didymos", "67p", "eros"], ["d2", "Eros-3", "1", "w_cartesian"])
    assert " ".join(map(str, chosen)) == "D1 P1 eros-1 D2 eros-3 D5 P5 eros-5"
    with pytest.raises(InputError, match="H1"):
        choose_cases(["didymos"], ["H1"])


def test_bodies_get_safe_names_and_clashes_are_refused(tmp_path):
    for name in "=My <Rock>.OBJ", "67P.ply", "notes.md":
        (tmp_path / name).touch()
    assert list(find_bodies(tmp_path, PRESETS["smoke"])) == ["67p", "my_rock"]
    assert list(find_bodies(tmp_path, replace(PRESETS["smoke"], bodies=("p",)))) == ["67p"]
    (tmp_path / "67p.stl").touch()
    with pytest.raises(InputError, match="several meshes"):
        find_bodies(tmp_path, PRESETS["smoke"])


def test_a_config_file_as_people_type_it(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_bytes("\ufefflearning_rates: 1e-3\r\ncases: [1, P]\r\ncnn_cases:\r\nkernels: Orthogonal\r\n".encode())
    changes = {"learning_rates": (0.001,), "cases": ("1", "p"), "cnn_cases": (), "kernels": ("orthogonal",)}
    assert load_config("Paper", path) == replace(PRESETS["paper"], **changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch: 3", "did you mean epochs"),
        ("epochs: 2.5", "whole number"),
        ("epochs: yes", "give a number"),
        ("cs: [.nan]", "number from"),
        ("depths: [6]", "from 1 to 5"),
        ("poolings: median", "mean, max"),
        ("depths: []", "at least one"),
        ("seed: 1\nseed: 2", "twice"),
        ("- 1", "keys and values"),
        ("a: [", "not YAML"),
    ],
)
def test_a_bad_config_names_its_cause(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config("smoke", tmp_path / "config.yaml")


def verdicts(test, errors, losses, kernels):
    """Of a made-up study whose errors are all along the boresight: `errors` by labelling, times a method's factor."""
    results = Results(PRESETS["smoke"], ["body"], [Case("body", name) for name in LABELLINGS])
    cnn = Fit("", RELU, 0, 0.0, 500.0, losses=losses)
    fits = {"CELM": Fit("", RELU, 0, 0.0, 1.0), "HCELM": Fit("", RELU, 0, 0.0, 1.0, cnn=cnn), "CNN": cnn}
    for case, error in zip(results.cases, errors, strict=True):
        for (method, fit), factor in zip(fits.items(), (3, 2, 1), strict=True):
            results.outcomes[case, method] = Outcome(
                case, method, fit, test, test.position_cam_km * (1 + error * factor)
            )
        results.trials += [Trial(case, RELU._replace(kernels=name), 0, 1.0, rank) for rank, name in enumerate(kernels)]
    return [finding.verdict for finding in findings.findings(results)]


def test_findings_follow_the_results(dataset):
    held, failed, untested = findings.HELD, findings.FAILED, findings.UNTESTED
    flat, falling = (1.0,) * 12, tuple(range(12, 0, -1))
    assert verdicts(dataset.test, (0.01, 0.3, 0.3, 0.1, 0.1), flat, ("orthogonal", "normal")) == [held] * 6
    contrary = verdicts(dataset.test, (0.2, 0.1, 0.1, 0.3, 0.3), falling, ("normal", "orthogonal"))
    assert contrary == [failed, failed, untested, failed, held, held]
