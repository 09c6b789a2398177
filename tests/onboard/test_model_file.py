from pathlib import Path

import numpy as np
import pytest

from celmnav import InputError, Model, Navigator
from celmnav.board.stored import StoredFrames
from celmnav.model import seal, shipped_models

DATA = Model.load("demo").data


def test_the_shipped_models_are_whole_and_small():
    assert set(shipped_models()) == {"67p", "demo", "didymos", "hartley2", "lutetia"}
    for name in shipped_models():
        model = Model.load(name.upper())
        assert len(model.data) < 2.5e6
        assert "limb" in model.metadata


@pytest.mark.parametrize(("known", "limit"), [("sun", 0.06), ("pole", 0.003)])
def test_a_model_from_the_first_release_still_navigates(known, limit):
    stored = StoredFrames.load("bench")
    navigator = Navigator(Path(__file__).parent / "released/format1.onnx", stored.camera, stored.spin_for(known))
    errors_km = [frame.solve(navigator).position_km for frame in stored.frames.values()] - stored.truth_km
    assert np.mean(np.linalg.norm(errors_km, axis=1) / np.linalg.norm(stored.truth_km, axis=1)) < limit


def test_any_flipped_bit_or_cut_is_refused():
    for place in np.linspace(0, len(DATA) - 1, 60).astype(int):
        for damaged in DATA[:place], DATA[:place] + bytes([DATA[place] ^ 4]) + DATA[place + 1 :]:
            with pytest.raises(InputError, match=r"damaged|cut short"):
                Model.from_bytes(damaged)


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(InputError, match="version 2, newer"):
        Model.from_bytes(seal(DATA.replace(b'{"celmnav_format":1', b'{"celmnav_format":2')))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="67p, demo"):
        Model.load("vesta")


def test_saving_replaces_nothing_unasked(tmp_path):
    (path := tmp_path / "mine.onnx").write_bytes(b"precious")
    with pytest.raises(InputError, match="already exists"):
        Model.load("demo").save(path)
    assert path.read_bytes() == b"precious"
    Model.load("demo").save(path, force=True)
    assert Model.load(path).data == DATA
    assert [entry.name for entry in tmp_path.iterdir()] == ["mine.onnx"]


def test_it_is_standard_onnx():
    onnx = pytest.importorskip("onnx")
    onnx.checker.check_model(onnx.load_from_string(DATA), full_check=True)
