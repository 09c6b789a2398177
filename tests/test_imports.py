"""Imports run one way: cli -> ground -> onboard, and inside onboard from the outer layers in."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
OUTER = ("celmnav_cli", "celmnav_ground")
GROUND = ("shapes", "render", "elm", "descriptors", "train", "evaluate", "classify", "study")  # from the bottom up
FORBIDDEN = {
    "ground": ("celmnav_cli",),
    **{
        f"ground/celmnav_ground/{folder}": tuple(f"celmnav_ground.{later}" for later in GROUND[index + 1 :])
        for index, folder in enumerate(GROUND[:-1])
    },
    "onboard/celmnav": OUTER,
    "onboard/celmnav/files": ("celmnav.link", "celmnav.board"),
    "onboard/celmnav/link": ("celmnav.board",),
    "onboard/celmnav/pipeline": ("celmnav.files", "celmnav.link", "celmnav.board", "celmnav.navigator", "cv2", "scipy"),
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_run_one_way(folder):
    paths = sorted((ROOT / folder).rglob("*.py"))
    assert paths
    assert [(path.name, name) for path in paths for name in imported(path) if name.startswith(FORBIDDEN[folder])] == []


def test_help_loads_nothing_heavy():
    code = "import sys; from celmnav_cli.main import make_app; make_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "onnxruntime", "cv2", "celmnav_ground"} & set(loaded)
