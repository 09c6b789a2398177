"""`Navigator.fix` and `celmnav fix` beside their peers. `python benchmarks/table.py` runs these and prints the table.

Every timed call takes the next of several frames, and the figure is the median over calls.
"""

import os
import subprocess
import sys
from functools import cache
from itertools import cycle
from pathlib import Path

import pytest

import speed_scenes as scenes
from celmnav import Navigator
from celmnav.files.fixes import read_fixes
from celmnav.files.sequence import SequenceWriter
from reference import Reference, paper_network

PNG_FILES = int(os.environ.get("CELMNAV_BENCH_FILES", 2000))
CELMNAV = str(Path(sys.executable).with_name("celmnav"))
WAYS = {"network only": {"limb": False}, "limb and phase search": {"spin": scenes.POLE}}
WORKS = [
    ("demo", 1024, "uint8"),
    ("67p", 1024, "uint8"),
    ("demo", 1024, "uint16"),
    ("demo", 1024, "float32"),
    *(("demo", side_px, "uint8") for side_px in (256, 512, 2048, 4096)),
]
network = cache(paper_network)


def label(benchmark, work, name, peer=False):
    benchmark.group = work
    benchmark.extra_info.update(name=name, peer=peer)


def time_navigator(benchmark, navigator, frames):
    """Frames that are refused end early, so nearly all must give a fix."""
    statuses = [navigator.fix(*frame).status for frame in frames]
    assert statuses.count("ok") >= len(frames) - 1, statuses
    turn = cycle(frames)
    benchmark(lambda: navigator.fix(*next(turn)))


def time_reference(benchmark, camera, frames):
    reference = Reference(network(), camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy)
    assert all(reference.fix(*frame[:2]) is not None for frame in frames)
    turn = cycle([(image, attitude.tolist()) for image, attitude, _ in frames])
    benchmark(lambda: reference.fix(*next(turn)))


@pytest.mark.parametrize("way", ["reference pipeline", *WAYS])
@pytest.mark.parametrize(("model", "side_px", "kind"), WORKS)
def test_one_frame(benchmark, model, side_px, kind, way):
    label(benchmark, f"`Navigator.fix`, {model}, {side_px} px, {kind}", way, peer=way not in WAYS)
    camera, frames = scenes.camera(side_px), scenes.frames(model, side_px, kind)
    if way in WAYS:
        time_navigator(benchmark, Navigator(model, camera, **WAYS[way]), frames)
    else:
        time_reference(benchmark, camera, frames)


@pytest.mark.parametrize("name", ["reference pipeline", *scenes.AWKWARD])
def test_awkward_frames(benchmark, name):
    label(benchmark, "Frames that need more work, 1024 px, network only", name, peer=name not in scenes.AWKWARD)
    if name in scenes.AWKWARD:
        camera, frames = scenes.awkward_frames(name)
        time_navigator(benchmark, Navigator("demo", camera), frames)
    else:
        time_reference(benchmark, scenes.camera(1024), scenes.frames())


@pytest.mark.parametrize("way", ["reading the frame once", *WAYS])
def test_beside_the_floor(benchmark, way):
    label(benchmark, "`Navigator.fix` and the floor, 1024 px", way, peer=way not in WAYS)
    if way in WAYS:
        time_navigator(benchmark, Navigator("demo", scenes.camera(1024), **WAYS[way]), scenes.frames())
    else:
        turn = cycle([image for image, _, _ in scenes.frames()])
        benchmark(lambda: next(turn).max())


@pytest.mark.parametrize("name", ["our median frame", *scenes.HOSTILE])
def test_slowest_frames(benchmark, name):
    label(benchmark, "Hostile frames, 1024 px, limb and phase search", name, peer=name not in scenes.HOSTILE)
    navigator = Navigator("demo", scenes.camera(1024), scenes.POLE)
    if name in scenes.HOSTILE:
        # Copies, so that a hostile frame is no better cached than the ordinary ones.
        image, *pose = scenes.hostile_frame(name)
        turn = cycle([image.copy() for _ in range(scenes.FRAMES)])
        benchmark(lambda: navigator.fix(next(turn), *pose))
    else:
        time_navigator(benchmark, navigator, scenes.frames())


@pytest.mark.parametrize("way", ["reference pipeline", "exact preprocessing"])
def test_paper_model(benchmark, way):
    label(benchmark, "A five-level paper model, 1024 px", way, peer=way == "reference pipeline")
    (model, frames), camera = scenes.paper_scene(), scenes.camera(1024)
    if way == "reference pipeline":
        time_reference(benchmark, camera, frames)
    else:
        time_navigator(benchmark, Navigator(model, camera, scenes.POLE), frames)


@pytest.fixture(scope="module")
def png_folder(tmp_path_factory):
    """Each row has a file of its own, which is a hard link to one of the rendered frames."""
    folder = tmp_path_factory.mktemp("sequence")
    with SequenceWriter(folder, scenes.camera(1024)) as writer:
        for image, attitude, sun in scenes.frames():
            writer.add(image, 0.0, attitude, sun)
    header, *rows = (folder / "frames.csv").read_text().splitlines()
    lines = [header]
    for count, row in zip(range(PNG_FILES), cycle(rows)):
        image, _, rest = row.split(",", 2)
        os.link(folder / image, folder / f"{count}.png")
        lines.append(f"{count}.png,{count},{rest}")
    (folder / "frames.csv").write_text("\n".join(lines))
    (folder / "reference.onnx").write_bytes(network())
    return folder


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


@pytest.mark.parametrize("way", ["plain loop of imread and the reference", "celmnav fix"])
def test_png_files(benchmark, png_folder, tmp_path, way):
    label(benchmark, f"{PNG_FILES:,} PNG files of 1024 px, whole process", way, peer=way != "celmnav fix")
    out = tmp_path / "fixes.csv"
    if way == "celmnav fix":
        one = png_folder / "0.png", "--attitude", 1, 0, 0, 0, "--sun", 1, 0, 0
        run(CELMNAV, "fix", *one, "--model", "demo")  # the first run after installing compiles the kernels
        benchmark.pedantic(run, (CELMNAV, "fix", png_folder, "--model", "demo", "--out", out), rounds=1)
        assert sum(row.ok for row in read_fixes(out)) > 0.85 * PNG_FILES
    else:
        script = Path(__file__).with_name("reference.py")
        benchmark.pedantic(run, (sys.executable, script, png_folder / "reference.onnx", png_folder, out), rounds=1)
        assert len(out.read_text().splitlines()) == PNG_FILES


@pytest.mark.parametrize("way", ["python -c pass", "celmnav --help"])
def test_help(benchmark, way):
    label(benchmark, "Help, whole process", way, peer=way != "celmnav --help")
    command = (CELMNAV, "--help") if way == "celmnav --help" else (sys.executable, "-c", "pass")
    benchmark.pedantic(run, command, rounds=9, warmup_rounds=1)
