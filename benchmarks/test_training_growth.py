"""How `train_model` grows with frames and with faces. One thread."""

import pytest

from celmnav_ground import train_model
from celmnav_ground.shapes.procedural import random_body

FRAMES, FACES = 6500, 20_000  # enough frames to give the default method's layers their full size


@pytest.fixture(scope="module", autouse=True)
def compiled():
    train_model(random_body(1, 2000), frames=200)


@pytest.mark.benchmark(group="train by the default method")
@pytest.mark.parametrize(("frames", "faces"), [(FRAMES, FACES), (10 * FRAMES, FACES), (FRAMES, 10 * FACES)])
def test_growth(benchmark, frames, faces):
    benchmark.extra_info["name"] = f"{frames:,} frames, {faces:,} faces"
    benchmark.pedantic(train_model, (random_body(1, faces),), {"frames": frames}, rounds=1)
