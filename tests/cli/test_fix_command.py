import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from celmnav import Camera, Navigator
from celmnav.files.cameras import write_camera
from celmnav.files.fixes import read_fixes
from celmnav.files.images import read_image
from celmnav.files.sequence import SequenceWriter
from celmnav.link.server import Server
from celmnav.model import shipped_models
from celmnav_cli.main import main
from celmnav_ground.render import Renderer, Sensor
from celmnav_ground.render.scenes import Envelope, random_pose
from celmnav_ground.shapes.procedural import demo_body
from link_helpers import command

CAMERA = Camera.from_fov(384, 320, 10)
SENSOR = Sensor(blur_px=0.6, offset=0.02, read_noise=0.003)


@pytest.fixture(scope="module")
def scene():
    """Poses, and their 8-bit frames."""
    body, rng = demo_body(), np.random.default_rng(4)
    envelope = Envelope((25 * body.bounding_radius_km, 35 * body.bounding_radius_km), (15, 60))
    poses = [random_pose(rng, envelope, CAMERA, body.bounding_radius_km, off_pointing=0.7) for _ in range(4)]
    renderer = Renderer(body, CAMERA, sensor=SENSOR)
    return poses, [renderer.render(*pose, seed=n) for n, pose in enumerate(poses)]


@pytest.fixture
def folder(scene, tmp_path):
    return write(tmp_path / "flight", *scene)


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ending:
            main(["fix", *map(str, arguments), "--model", "demo"])
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return list(csv.DictReader(printed.out.splitlines())), printed.err

    return run


def write(folder, poses, images, camera=CAMERA):
    with SequenceWriter(folder, camera) as writer:
        for n, (pose, image) in enumerate(zip(poses, images, strict=True)):
            writer.add(image, 10.0 * n, pose.attitude_wxyz, pose.sun)
    return folder


def positions(rows):
    assert {row["status"] for row in rows} == {"ok"}
    return np.array([[float(row[f"{axis}_km"]) for axis in "xyz"] for row in rows])


def apart_percent(first, second):
    return 100 * np.linalg.norm(first - second, axis=-1) / np.linalg.norm(second, axis=-1)


def rewrite(folder, old, new):
    (folder / "frames.csv").write_text((folder / "frames.csv").read_text().replace(old, new))


def test_the_rows_are_the_navigators_own_fixes(run, scene, folder):
    rows, said = run(folder)
    navigator = Navigator("demo", CAMERA)
    fixes = [navigator.fix(image, pose.attitude_wxyz, pose.sun) for pose, image in zip(*scene, strict=True)]
    np.testing.assert_array_equal(positions(rows), [fix.position_km for fix in fixes])
    assert apart_percent(positions(rows), np.array([pose.position_km for pose in scene[0]])).max() < 12
    assert "4 frames: 4 ok" in said


def test_bad_rows_are_named_and_the_run_goes_on(run, folder):
    (folder / "frames/000001.png").rename(folder / "=A1.png")
    (folder / "frames/000002.png").write_bytes((folder / "frames/000002.png").read_bytes()[:900])
    rewrite(folder, "frames/000001", "=A1")
    rewrite(folder, ",0.0,", ",noon,")
    rows, said = run(folder)
    assert [row["status"] for row in rows] == ["bad_time", "ok", "unreadable", "ok"]
    assert (rows[1]["image"], rows[2]["x_km"], rows[2]["cov_xx"]) == ("'=A1.png", "", "")
    assert "line 4: unreadable" in said
    assert "cut short" in said


def test_every_lossless_format_gives_the_same_fix(run, scene, tmp_path):
    fits = pytest.importorskip("astropy.io.fits")
    pose, image = scene[0][0], scene[1][0]
    deep = {bits: image.astype(np.uint16) << (bits - 8) for bits in (10, 12, 16)}
    for suffix in "png", "tif", "pgm":
        for name, array in {8: image, **deep, "257": image * np.uint16(257)}.items():
            cv2.imwrite(str(tmp_path / f"{name}.{suffix}"), array)
    cv2.imwrite(str(tmp_path / "rgba.png"), cv2.cvtColor(image, cv2.COLOR_GRAY2BGRA))
    cv2.imwrite(str(tmp_path / "float.tif"), image / np.float32(255))
    np.save(tmp_path / "float.npy", image / 255)
    fits.writeto(tmp_path / "signed.fits", deep[12].astype(np.int16))
    fits.writeto(tmp_path / "float.fits", image * np.float32(2e-4))
    cells = ",".join(map(str, [0, *pose.attitude_wxyz, *pose.sun]))
    lines = [f"{path.name},{cells}" for path in sorted(tmp_path.iterdir())]
    (tmp_path / "frames.csv").write_text("\n".join(["image,time,qw,qx,qy,qz,sun_x,sun_y,sun_z", *lines]))
    write_camera(tmp_path / "camera.json", CAMERA)
    found = positions(run(tmp_path)[0])
    assert len(found) == 20
    assert apart_percent(found[:, None], found).max() < 0.05


def test_non_square_pixels_and_distortion_agree_with_opencv(run, scene, folder, tmp_path):
    camera = Camera(400, 300, CAMERA.fx * 1.05, CAMERA.fy * 0.9, 190.0, 160.0, (-9.0, 40.0, 0.02, -0.03, 0.0))
    matrix, lens = np.array([[camera.fx, 0, 190], [0, camera.fy, 160], [0, 0, 1]]), np.array(camera.distortion)
    pixels = np.indices((300, 400), dtype=float)[::-1].reshape(2, -1).T
    rays = cv2.undistortPoints(pixels[:, None], matrix, lens).reshape(300, 400, 2)
    places = (rays * CAMERA.fx + (CAMERA.cx, CAMERA.cy)).astype(np.float32)
    images = [cv2.remap(image, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT) for image in scene[1]]
    rows = run(write(tmp_path / "lens", scene[0], images, camera), "--frame", "camera")[0]
    projected = cv2.projectPoints(-positions(rows), np.zeros(3), np.zeros(3), matrix, lens)[0][:, 0]
    np.testing.assert_allclose([[float(row["u_px"]), float(row["v_px"])] for row in rows], projected, atol=0.01)
    assert apart_percent(positions(rows), positions(run(folder, "--frame", "camera")[0])).max() < 1


def test_mask_and_missing_pixels_hide_a_bright_patch(run, scene, folder, tmp_path):
    mask = np.ones((320, 384), bool)
    mask[:14] = False
    expected = positions(run(folder)[0])
    glaring, holed = ([np.where(mask, image, value) for image in scene[1]] for value in (np.uint8(255), np.nan))
    for name, images, camera in ("mask", glaring, replace(CAMERA, mask=mask)), ("nan", holed, CAMERA):
        assert apart_percent(positions(run(write(tmp_path / name, scene[0], images, camera))[0]), expected).max() < 0.3


def test_gamma_and_saturation(run, scene, folder, tmp_path):
    linear = positions(run(write(tmp_path / "linear", *scene, replace(CAMERA, gamma=1.0)))[0])
    curved = [np.rint(60000 * (image / 255) ** (1 / 2.2)).astype(np.uint16) for image in scene[1]]
    found = positions(run(write(tmp_path / "curved", scene[0], curved, replace(CAMERA, gamma=2.2)))[0])
    assert apart_percent(found, linear).mean() < 1
    burnt = [np.minimum(image.astype(np.uint16) * 100, 4095) for image in scene[1]]
    rows = run(write(tmp_path / "burnt", scene[0], burnt, replace(CAMERA, saturation_dn=4095)))[0]
    assert {row["status"] for row in rows} == {"saturated"}


def test_a_star_trackers_history_through_a_mount(run, scene, folder):
    expected, mount = positions(run(folder)[0]), Rotation.from_euler("xyz", [20, -70, 100], degrees=True)
    write_camera(folder / "mounted.json", replace(CAMERA, mount_wxyz=mount.as_quat(scalar_first=True)))
    lines = ["time,qx,qy,qz,qw"]
    for n, pose in enumerate(scene[0][:3]):
        craft = Rotation.from_quat(pose.attitude_wxyz, scalar_first=True) * mount.inv()
        for late_s in -1, 3:
            turned = craft * Rotation.from_rotvec([0.01 * late_s, 0, 0.02 * late_s])
            lines.append(",".join(map(str, [10 * n + late_s, *turned.as_quat()])))
    (folder / "tracker.csv").write_text("\n".join(lines))
    rewrite(folder, "qw,qx,qy,qz", "a,b,c,d")
    rows, _ = run(folder, "--attitude-history", folder / "tracker.csv", "--camera", folder / "mounted.json")
    assert apart_percent(positions(rows[:3]), expected[:3]).max() < 1e-3
    assert rows[3]["status"] == "no_attitude"


def test_fix_replay_and_evaluate_read_a_history_and_flipped_rows_alike(scene, tmp_path, capsys):
    folder = tmp_path / "upward"
    with SequenceWriter(folder, CAMERA) as writer:
        for n, (pose, image) in enumerate(zip(*scene, strict=True)):
            writer.add(image[::-1], float(n), (1, 0, 0, 0), pose.sun, truth_km=pose.position_km)
    samples = (",".join(map(str, [n, *pose.attitude_wxyz])) for n, pose in enumerate(scene[0]))
    (folder / "tracker.csv").write_text("\n".join(["time,qw,qx,qy,qz", *samples]))
    reading = folder, "--attitude-history", folder / "tracker.csv", "--max-gap", 2, "--flip-rows"
    assert command("fix", *reading, "--model", "demo", "--out", tmp_path / "fixed.csv") == 0
    with Server(Navigator("demo", CAMERA)) as server:
        assert command("replay", *reading, "--to", server.address, "--out", tmp_path / "replayed.csv") == 0
    assert (tmp_path / "fixed.csv").read_text() == (tmp_path / "replayed.csv").read_text()
    assert command("evaluate", *reading, "--model", "demo", "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["fixes"] == 4 and summary["mean_percent"] < 4
    assert command("evaluate", *reading, "--model", "demo", "--frame", "W") == 2
    assert "needs the pole" in capsys.readouterr().err


def test_one_image_and_flipped_rows(run, scene, folder):
    pose, image = scene[0][0], scene[1][0]
    np.save(folder / "upward.npy", image[::-1])
    rows, _ = run(folder / "upward.npy", "--flip-rows", "--attitude", *pose.attitude_wxyz, "--sun", *pose.sun)
    np.testing.assert_array_equal(positions(rows), positions(run(folder)[0])[:1])
    assert "--attitude W X Y Z" in run(folder / "upward.npy", status=2)[1]


@pytest.mark.parametrize("any_fix", [True, False])
def test_json_lines_and_a_plot(run, folder, tmp_path, any_fix):
    if not any_fix:
        shutil.rmtree(folder / "frames")
    folder = folder.rename(tmp_path / "<b>$\\x$")
    assert run(folder, "--out", tmp_path / "a.jsonl", "--plot", tmp_path / "a.png")[0] == []
    statuses = [json.loads(line)["status"] for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert statuses == ["ok" if any_fix else "unreadable"] * 4
    assert read_image(tmp_path / "a.png").std() > 10


def test_unusable_input_is_one_line_and_nothing_is_lost(run, folder):
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    for arguments, cause in (
        ((folder / "nothing",), "no such file"),
        ((folder, "--out", folder / "frames.csv"), "not a file of fixes"),
        ((folder, "--plot", folder / "frames/000000.png"), "already exists"),
        ((folder, "--camera", folder / "frames.csv"), "cannot be read"),
        ((folder, "--format", "xml"), "unknown"),
    ):
        rows, said = run(*arguments, status=2)
        assert (rows, said.count("\n"), cause in said) == ([], 1, True), said
    assert before == {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_ctrl_c_keeps_the_rows_that_were_done(folder, tmp_path):
    header, *rows = (folder / "frames.csv").read_text().splitlines(keepends=True)
    (folder / "frames.csv").write_text(header + "".join(rows) * 10_000)
    out = tmp_path / "fixes.csv"
    # A test run in the background inherits an ignored SIGINT.
    code = "import signal, celmnav_cli.main as m; signal.signal(2, signal.default_int_handler); m.main()"
    command = [sys.executable, "-c", code, "fix", folder, "--model", "demo", "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (out.exists() and out.stat().st_size > 5000):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Interrupted after" in said, "Traceback" in said) == (130, True, False)
    assert 3 < len(read_fixes(out)) < 40_000
    assert all(row.ok for row in read_fixes(out))


@pytest.mark.parametrize(
    "name",
    [
        "m0126865998f4_2p_iof.fit",
        "m0157063318f4_2p_iof_gbl.lbl",
        "N1727539187_1.IMG",
        "FC21B0043185_15267083218F1E.png",
        "i943630r.xml",
    ],
)
def test_cut_and_overfilling_flight_frames_give_no_fix(shared_data, name):
    pytest.importorskip("pdr")
    pytest.importorskip("astropy")
    image = read_image(shared_data / "formats" / name)
    suns = Rotation.random(24, 0).apply([1, 0, 0])
    for model in shipped_models():
        navigator = Navigator(model, Camera.from_fov(*image.shape[::-1], 3))
        assert not any(navigator.fix(image, (1, 0, 0, 0), sun).ok for sun in suns), model


def test_an_output_frame_that_needs_the_spin_says_so(run, folder, tmp_path):
    (pole := tmp_path / "pole.json").write_text('{"pole_ra_deg": 0, "pole_dec_deg": 90}')
    assert "needs the pole" in run(folder, "--frame", "w", status=2)[1]
    assert "needs the rotation phase" in run(folder, "--frame", "AS", "--spin", pole, status=2)[1]
    assert {row["frame"] for row in run(folder, "--frame", "W", "--spin", pole)[0]} == {"W"}
