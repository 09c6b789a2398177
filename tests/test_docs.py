"""The manual's examples run, in order, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from celmnav import Status

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# The files and names that pages take to be the reader's own.
FILES = """
celmnav render demo --out flight --count 3
cp -r flight my_sequence && cp flight/camera.json flight/pole.json . && cp flight/frames/000000.png frame.png
"""
NAMES = """
from celmnav.files.sequence import Sequence
row, image = next(Sequence("flight").frames())
attitude_wxyz, sun, time_s = row.attitude_wxyz, row.sun, row.time_s
"""
PHOTOS = """
for kind in 0 1; do
    celmnav render demo --out made$kind --count 12 --phase-deg ${kind}00 ${kind}10 && mkdir -p photos
    mv made$kind/frames photos/$kind
done
cp -r photos/0 new && python -c 'import cv2; cv2.imwrite("more.jpg", cv2.imread("new/000000.png"))'
python -c 'import trimesh; trimesh.creation.box((1, 2, 3)).subdivide().export("body.obj")'
"""
IMAGES = "import numpy as np; images, labels = np.random.default_rng(0).random((40, 64, 64)), np.arange(40) % 2\n"
WAIT = "2> log & until grep -qs ready log; do kill -0 $! && sleep 0.2 || break; done"
# For each page: shell commands to run first, Python to put before each example, and what to replace in them.
# deployment.md is missing because it needs root and a board.
EXAMPLES = {
    "README.md": (FILES, NAMES, {"python3 -m venv": "#", "scripts/test": "#"}),  # they install; CI does its own
    "docs/tutorial.md": ("", "", {}),
    "docs/reference.md": ("", "", {}),
    "docs/formats.md": (FILES, "", {}),
    "docs/training.md": ("", "", {}),
    "docs/rendering.md": ("", "", {}),
    "docs/evaluation.md": ("", "", {}),
    "docs/replay.md": (FILES, NAMES, {"--host 0.0.0.0": f"--port 5757 {WAIT}", "board:": "127.0.0.1:"}),
    "docs/c.md": ("", "", {"-S .": f"-S {ROOT}", "/opt/celmnav/bin/python": sys.executable, "/usr/local": "prefix"}),
    "docs/ensembles.md": (PHOTOS, IMAGES, {"--method helme": "--method helme --frames 200"}),
    "docs/study.md": (  # test_study_run.py runs one whole
        "mkdir SHAPES_DIR && touch SHAPES_DIR/{didymos,hartley2,lutetia,67p}.ply\n",
        "",
        {"celmnav study": "celmnav study --estimate", "docs/": f"{ROOT}/docs/", "celmnav fix": "#"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path):
    if page == "docs/c.md" and not shutil.which("cmake"):
        pytest.skip("it needs CMake")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free_port = str(probe.getsockname()[1])
    blocks, (first, names, changes) = BLOCK.findall((ROOT / page).read_text("utf-8")), EXAMPLES[page]
    assert blocks
    script = "\n".join(code if kind == "sh" else f"python -c {shlex.quote(names + code)}" for kind, code in blocks)
    for old, new in changes.items():
        assert old in script
        script = script.replace(old, new)
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + first + script.replace("5757", free_port)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600, check=False
    )
    assert result.returncode == 0, result.stderr


def test_no_page_has_examples_that_are_not_run():
    with_examples = {str(page.relative_to(ROOT)) for page in PAGES if BLOCK.search(page.read_text("utf-8"))}
    assert with_examples - set(EXAMPLES) == {"docs/deployment.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_status_is_documented_with_its_code():
    page = (ROOT / "docs/trust.md").read_text("utf-8")
    assert [status for status in Status if f"| {status.code} | `{status}` |" not in page] == []
