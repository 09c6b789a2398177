"""The comparison of the H-ELM-E paper, for classification. Prints the tables of docs/ensembles.md.

    python benchmarks/ensembles_classify.py bodies ../shared/data
    python benchmarks/ensembles_classify.py fashion /usr/share/datasets/fashion-mnist

Each seed draws new training images, new random kernels and new hidden layers.
"""

import argparse
import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from celmnav import Camera
from celmnav.files.sequence import Sequence
from celmnav_ground.classify.pictures import read_picture, square
from celmnav_ground.classify.training import settings_for
from celmnav_ground.descriptors import DESCRIPTORS, describe
from celmnav_ground.elm import ELMClassifier, ELMEnsembleClassifier, HierarchicalELMClassifier
from celmnav_ground.render import Renderer, random_look
from celmnav_ground.render.decimate import decimated
from celmnav_ground.render.scenes import Envelope, random_pose
from celmnav_ground.shapes.read import read_shape
from ensembles_table import Table, timed

Labelled = tuple[NDArray, NDArray]
Sets = Callable[[np.random.Generator], tuple[Labelled, dict[str, Labelled]]]
TEST_IMAGES = 1400
MEMBERS = HierarchicalELMClassifier().n_estimators


def bodies(data: Path, count: int) -> Sets:
    """Renders of each mesh in any orientation and light; the test renders have held-out photometry."""
    camera = Camera.from_fov(160, 160, 10.0)
    meshes = sorted((data / "shapes").glob("*.ply"))
    renderers = {path.stem: Renderer(decimated(read_shape(path), 8000), camera) for path in meshes}

    def rendered(rng: np.random.Generator, total: int, held_out: bool) -> Labelled:
        names, pictures = np.resize(list(renderers), total), []
        for name in names:
            radius_km = renderers[name].shape.bounding_radius_km
            near_km = Envelope.for_camera(camera, radius_km).range_km[0]
            pose = random_pose(rng, Envelope((near_km, 1.5 * near_km)))
            surface, sensor = random_look(rng, held_out)
            frame = renderers[name].render(*pose, seed=int(rng.integers(2**31)), surface=surface, sensor=sensor)
            pictures.append(square(frame.astype(np.float32) / sensor.full_scale_dn, crop=True))
        return np.array(pictures), names

    def frames(folders: dict[str, Path]) -> Labelled:
        pairs = [(name, row.path) for name, folder in folders.items() for row in Sequence(folder)]
        return np.array([read_picture(path, crop=True) for _, path in pairs]), np.array([name for name, _ in pairs])

    tests = {
        "renders": rendered(np.random.default_rng(1000), TEST_IMAGES, True),
        "Blender": frames({path.name: path for path in sorted((data / "blender").iterdir()) if path.is_dir()}),
        "Rosetta": frames({"67p": data / "rosetta_67p"}),
    }
    return lambda rng: (rendered(rng, count, False), tests)


def fashion(folder: Path, count: int) -> Sets:
    """Fashion-MNIST, as Debian's dataset-fashion-mnist installs it."""

    def load(part: str) -> Labelled:
        images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
        labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
        return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(labels, np.uint8, offset=8)

    def drawn(part: Labelled, total: int, rng: np.random.Generator) -> Labelled:
        chosen = rng.choice(len(part[0]), total, replace=False)
        return np.array([square(image / np.float32(255)) for image in part[0][chosen]]), part[1][chosen]

    train, test = load("train"), load("t10k")
    return lambda rng: (drawn(train, count, rng), {"test": drawn(test, TEST_IMAGES, rng)})


def methods(widths: list[int], count: int, seed: int) -> dict[str, tuple[Any, slice]]:
    """Each estimator, and the columns that it reads."""
    settings = {**settings_for(count), "random_state": seed}
    edges = np.cumsum([0, *widths])
    alone = {name: slice(*edges[place : place + 2]) for place, name in enumerate(DESCRIPTORS)}
    everything = slice(None)
    return {
        **{f"{name}, ELM": (ELMClassifier(**settings), span) for name, span in alone.items()},
        **{
            f"{name}, ensemble": (ELMEnsembleClassifier(n_estimators=MEMBERS, **settings), span)
            for name, span in alone.items()
        },
        "early fusion, ELM": (ELMClassifier(**settings), everything),
        "early fusion, ensemble": (ELMEnsembleClassifier(n_estimators=MEMBERS, **settings), everything),
        "early fusion, SVC": (SVC(C=10), everything),
        "H-ELM-E": (HierarchicalELMClassifier(widths, **settings), everything),
    }


def compare(sets: Sets, seeds: int) -> Table:
    table = Table()
    for seed in range(seeds):
        (images, labels), tests = sets(np.random.default_rng(seed))
        blocks = describe(images, seed=seed)
        # Early fusion gets its best chance: every descriptor has the same total variance.
        spreads = {name: np.sqrt(block.var(axis=0).sum()) for name, block in blocks.items()}
        features, *test_features = (
            np.hstack([described[name] / spreads[name] for name in DESCRIPTORS])
            for described in [blocks, *(describe(pictures, seed=seed) for pictures, _ in tests.values())]
        )
        widths = [block.shape[1] for block in blocks.values()]
        for method, (estimator, columns) in methods(widths, len(labels), seed).items():
            _, training_s = timed(estimator.fit, features[:, columns], labels)
            row, predicting_s = {}, 0.0
            for (name, (_, truth)), given in zip(tests.items(), test_features, strict=True):
                predicted, seconds = timed(estimator.predict, given[:, columns])
                row[f"{name}, %"] = 100 * np.mean(predicted == truth)
                predicting_s += seconds
            each_ms = 1000 * predicting_s / sum(map(len, test_features))
            table.add(method, {**row, "training, CPU s": training_s, "prediction, CPU ms": each_ms})
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", choices=("bodies", "fashion"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=2100, help="to train on")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        sets = {"bodies": bodies, "fashion": fashion}[arguments.set](arguments.folder, arguments.images)
        table = compare(sets, arguments.seeds)
    print(table.markdown(decimals=1), end="\n\n")
    column = next(iter(table.values["H-ELM-E"]))
    alone = max((f"{name}, ensemble" for name in DESCRIPTORS), key=lambda name: np.mean(table.values[name][column]))
    for rival in (alone, "early fusion, ensemble", "early fusion, SVC"):
        print(table.paired("H-ELM-E", rival, column))
    print(table.paired("early fusion, ensemble", "early fusion, ELM", column))


if __name__ == "__main__":
    main()
