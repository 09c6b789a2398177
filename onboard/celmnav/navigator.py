"""The pipeline: a frame and an attitude in, a fix out."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from celmnav.camera import Camera
from celmnav.errors import InputError
from celmnav.fix import Fix
from celmnav.model import Model
from celmnav.pipeline import pose, report
from celmnav.pipeline.frames import PIXEL_TYPES, Frame, Stager
from celmnav.pipeline.network import Network
from celmnav.pipeline.policy import make_policy
from celmnav.pipeline.state import OK, new_state
from celmnav.settings import Settings
from celmnav.spin import Spin
from celmnav.status import Status


class Navigator:
    """Loads, checks, compiles and allocates when it is made. Use one from one thread at a time."""

    def __init__(
        self, model: str | PathLike[str] | Model, camera: Camera, spin: Spin | None = None, **settings: Any
    ) -> None:
        """The keywords are the fields of `Settings`: frame, limb, attitude_sigma_rad, shape_sigma, provider."""
        self.settings, self.model, self.camera, self.spin = Settings(**settings), Model.load(model), camera, spin
        self.provider = self.settings.provider
        if "body" not in self.model.metadata:
            raise InputError(self.model.name, "it is not a navigation model", "give one from `celmnav train`")
        body, shape_sigma = self.model.metadata["body"], self.settings.shape_sigma
        self._state = new_state(camera, spin, self.settings.frame)
        self._state["radius_km"] = body["radius_km"]
        self._state["shape_sigma"] = body["shape_sigma"] if shape_sigma is None else shape_sigma
        self._record = self._state["out"]
        self._inputs = pose.Inputs(self._state, spin)
        self._stage = Stager(camera)
        self._policy = make_policy(self.model, self._state, camera, spin, self.settings)
        self._network = Network(self.model, self.provider, self._policy.window, self._policy.side)
        self._counts = [0] * len(Status)
        self._frame: Frame | None = None  # the last one, if it reached the network
        self._rehearse()

    def _rehearse(self) -> None:
        """Take every path into the kernels once, so that the first frame is as quick as the rest."""
        self._inputs.set((1, 0, 0, 0), (0, 0, -1), 0.0, None, 0.0)
        pose.begin(self._state)
        self._stage.compile()
        self._network.run()
        report.finish(self._state, Status.NO_BODY.code)
        for kind in PIXEL_TYPES:  # reading untouched zeros takes no memory
            self._policy.segment(np.zeros((self.camera.height, self.camera.width), kind))

    def fix(
        self,
        image: ArrayLike,
        attitude_wxyz: ArrayLike,
        sun: ArrayLike,
        time_s: float | None = None,
        body_attitude_wxyz: ArrayLike | None = None,
        attitude_sigma_rad: float | None = None,
    ) -> Fix:
        """The fix from one frame. Nothing in the arguments makes it raise, and no frame affects the next."""
        frame, self._frame = self._stage(image), None
        if frame is None:
            return self.reject(Status.WRONG_SIZE, time_s)
        if attitude_sigma_rad is None:
            attitude_sigma_rad = self.settings.attitude_sigma_rad
        self._inputs.set(attitude_wxyz, sun, time_s, body_attitude_wxyz, attitude_sigma_rad)
        policy = self._policy
        status, seen = pose.begin(self._state), policy.segment(frame)
        status = status or seen or policy.sample(frame)
        if status == OK:
            self._frame = frame
            self._network.run()
            status = policy.solve(frame, self._network)
        report.finish(self._state, status)
        record = self._record.tobytes()
        self._counts[record[0]] += 1
        return Fix(record)

    def reject(self, status: Status, time_s: float | None = None) -> Fix:
        """Count a frame that failed before it got here, and give its record."""
        self._counts[status.code] += 1
        return Fix.rejected(status, pose.seconds(time_s), self.settings.frame)

    @property
    def counts(self) -> dict[Status, int]:
        """How many frames have ended with each status."""
        return {status: self._counts[status.code] for status in Status}

    @property
    def stages(self) -> tuple[tuple[str, Callable[[], object]], ...]:
        """Each stage of the last frame, if it reached the network, to run again in order and time."""
        frame, policy = self._frame, self._policy
        if frame is None:
            return ()
        return (
            ("attitude", lambda: pose.begin(self._state)),
            ("segment", lambda: policy.segment(frame)),
            ("window", lambda: policy.sample(frame)),
            ("network", self._network.run),
            ("solve", lambda: policy.solve(frame, self._network)),
            ("report", lambda: report.finish(self._state, OK)),
        )
