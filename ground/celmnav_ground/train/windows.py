"""Windows with their labels: cut by the flight code, and kept on disk so that memory stays flat."""

import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from celmnav.camera import Camera
from celmnav.model import SIDE_INPUTS
from celmnav.pipeline import pose
from celmnav.pipeline.canonical import labels
from celmnav.pipeline.canonical.cutter import Cutter, elongation
from celmnav.pipeline.canonical.workspace import HAS_MERIDIAN, HAS_POLE, MERIDIAN_X, POLE_X, WINDOW_PX
from celmnav.pipeline.frames import Stager
from celmnav.pipeline.state import OK, POLE_AND_PHASE, new_state, set_camera
from celmnav.spin import Spin

Floats = NDArray[np.float32]
KNOWN = ("Sun only", "pole", "pole and phase")  # indexed by the state of knowledge

# Windows are stored in bytes: this many to the body's mean, with the sky at the offset.
LEVELS_PER_MEAN, SKY_LEVEL = 120.0, 12.0
EXAMPLE = np.dtype(
    [
        ("window", "u1", (WINDOW_PX, WINDOW_PX)),
        ("side", "f4", (SIDE_INPUTS,)),
        ("labels", "f4", (3,)),
        ("sharpness", "f4"),
    ]
)


def side_mask(known: ArrayLike) -> Floats:
    """What to multiply side vectors by to leave only this knowledge of the rotation."""
    needs = np.searchsorted([HAS_POLE, HAS_MERIDIAN], np.arange(SIDE_INPUTS), side="right")
    return (needs <= np.asarray(known)[..., None]).astype(np.float32)


def attitude_code(side: Floats) -> Floats:
    """The body's three axes, then the products of each one's coordinates, which stay when a half turn is in doubt."""
    pole, meridian = side[:, POLE_X : POLE_X + 3], side[:, MERIDIAN_X : MERIDIAN_X + 3]
    axes, (rows, columns) = [pole, meridian, np.cross(pole, meridian)], np.triu_indices(3)
    return np.hstack(axes + [1.7 * (axis[:, rows] * axis[:, columns])[:, :5] for axis in axes])


class Batch(NamedTuple):
    """A graph's two inputs, and the labels it should give."""

    window: Floats  # (count, 1, 64, 64)
    side: Floats  # (count, 12)
    labels: Floats  # (count, 3)

    @classmethod
    def of(cls, examples: NDArray[Any]) -> "Batch":
        window = (examples["window"][:, None] - np.float32(SKY_LEVEL)) / np.float32(LEVELS_PER_MEAN)
        return cls(window, examples["side"].copy(), examples["labels"].copy())

    def knowing(self, known: ArrayLike) -> "Batch":
        return self._replace(side=self.side * side_mask(known))

    @property
    def inputs(self) -> dict[str, Floats]:
        return {"window": self.window, "side": self.side}


class WindowSet:
    """A list of `EXAMPLE` records in a temporary file. Threads may read at once."""

    def __init__(self) -> None:
        self._file, self._count, self._lock = tempfile.TemporaryFile(), 0, threading.Lock()  # noqa: SIM115

    def __len__(self) -> int:
        return self._count

    def extend(self, examples: NDArray[Any]) -> None:
        with self._lock:
            self._file.seek(self._count * EXAMPLE.itemsize)
            self._file.write(examples.tobytes())
            self._count += len(examples)

    def read(self, start: int = 0, count: int | None = None) -> NDArray[Any]:
        """`count` examples from `start`, going round again at the end. By default, all."""
        examples, done = np.empty(self._count if count is None else count, EXAMPLE), 0
        with self._lock:
            while done < len(examples):
                self._file.seek((start + done) % self._count * EXAMPLE.itemsize)
                done += self._file.readinto(examples[done:].view("u1").data) // EXAMPLE.itemsize
        return examples

    def batches(self, size: int = 1024) -> Iterator[Batch]:
        """Every example once, in order, as it was cut."""
        for start in range(0, self._count, size):
            yield Batch.of(self.read(start, min(size, self._count - start)))


@dataclass(frozen=True)
class Body:
    """What a model records of its body."""

    name: str
    radius_km: float
    bounding_radius_km: float

    @property
    def elongation(self) -> float:
        return elongation(self.radius_km, self.bounding_radius_km)


@dataclass(frozen=True)
class TrainingData:
    """All that a method is given."""

    body: Body
    training: WindowSet
    validation: WindowSet  # with photometry, or parts of a sequence, that training lacks
    strangers: WindowSet  # other bodies and spoilt frames, which the novelty output learns to tell apart
    range_km: tuple[float, float]
    phase_deg: tuple[float, float]
    known: int = POLE_AND_PHASE  # the most that the examples know of the rotation


class WindowMaker:
    """The navigator's stages before the network. Each thread needs its own."""

    def __init__(self, body: Body, camera: Camera, spin: Spin | None = None) -> None:
        """Later frames may come from other cameras, no larger than this one."""
        self.state = new_state(camera, spin)
        self.state["radius_km"] = body.radius_km
        self.cutter, self._inputs = Cutter(self.state, body.elongation), pose.Inputs(self.state, spin)
        self._camera, self._stage = camera, Stager(camera)
        self.frame: Any = None

    def cut(
        self,
        image: ArrayLike,
        position_km: ArrayLike,
        attitude_wxyz: ArrayLike,
        sun: ArrayLike,
        body_attitude_wxyz: ArrayLike | None = None,
        *,
        time_s: float | None = None,
        camera: Camera | None = None,
    ) -> NDArray[Any] | None:
        """One `EXAMPLE`, or None if the navigator would refuse the frame."""
        if camera is not None and camera is not self._camera:
            self._camera, self._stage = camera, Stager(camera)
            set_camera(self.state, camera)
        self.frame = frame = self._stage(image)
        self._inputs.set(attitude_wxyz, sun, time_s, body_attitude_wxyz, 0.0)
        cutter = self.cutter
        if frame is None or (pose.begin(self.state) or cutter.segment(frame) or cutter.sample(frame)) != OK:
            return None
        example = np.empty(1, EXAMPLE)
        labels.encode(self.state, cutter.workspace, np.array(position_km, float), example["labels"][0])
        if not np.abs(example["labels"][0, :2]).max() < 3:  # what was found is not the body
            return None
        example["window"] = np.clip(cutter.window * LEVELS_PER_MEAN + (SKY_LEVEL + 0.5), 0, 255)
        example["side"], example["sharpness"] = cutter.side, cutter.workspace["sharpness"]
        return example


def stack(examples: list[NDArray[Any] | None]) -> NDArray[Any]:
    """The examples that were cut, as one array."""
    return np.frombuffer(b"".join(example.tobytes() for example in examples if example is not None), EXAMPLE)
