"""Does it know when it is wrong? Each fault should end in a named status, or in a covariance that covers the error.

A fix is misleading if it is `ok` while wrong by more than both 5 sigma and 3 % of the range. Default settings.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import cycle
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from celmnav import Camera
from celmnav_ground.evaluate.tables import Table, counts, number
from celmnav_ground.render import Renderer, random_look
from celmnav_ground.render.decimate import decimated
from celmnav_ground.render.scenes import look_at, matrix
from celmnav_ground.render.shots import Shot
from celmnav_ground.shapes.procedural import random_body
from celmnav_ground.shapes.read import read_shape
from trials import PHASE, POLE, SUN_ONLY, Frame, Trial, parse, tilt, turned

FACES = 20_000
# A body is clearly different when its farthest point, in mean radii, is this many times farther or nearer.
DIFFERENT = 1.25
UP = np.array([0, 0, 1.0])
Case = tuple[Camera, list[Frame]] | None  # None: the model's envelope leaves no room for the fault


class Campaign:
    """Makes each fault's frames: 8 bits, with surfaces and sensors held out of training."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.camera, self.rng = trial, trial.camera, np.random.default_rng(trial.options.seed)
        self.renderer = Renderer(decimated(trial.shape, FACES), trial.camera)
        self.sound = self.draw(trial.shots())[1]

    def draw(
        self, shots: Iterable[Shot], camera: Camera | None = None, renderers: Iterable[Renderer] = (),
        sensor: Callable[[Shot], dict[str, Any]] = lambda shot: {},
    ) -> tuple[Camera, list[Frame]]:  # fmt: skip
        frames = []
        for seed, (shot, renderer) in enumerate(zip(shots, cycle(renderers or [self.renderer]))):
            surface, drawn = random_look(self.rng, held_out=True)
            drawn = replace(drawn, bits=8, **sensor(shot))
            frames.append(
                Frame(shot, renderer.render(*shot.pose, seed=seed, camera=camera, surface=surface, sensor=drawn))
            )
        return camera or self.camera, frames

    def painted(self, paint: Callable[[Any, Shot], Any]) -> Case:
        """The sound frames after `paint(float image, shot)`, which works in place."""
        frames = []
        for shot, image in self.sound:
            paint(canvas := image.astype(np.float32), shot)
            frames.append(Frame(shot, np.clip(np.rint(canvas), 0, 255).astype(np.uint8)))
        return self.camera, frames

    def radius_px(self, shot: Shot) -> float:
        return self.camera.fx * self.trial.shape.radius_km / shot.pose.range_km

    def pixels(self, shot: Shot, points_km: Any) -> Any:
        rays = (points_km - shot.pose.position_km) @ matrix(shot.pose.attitude_wxyz)
        return self.camera.fx * rays[..., :2] / rays[..., 2:] + self.camera.cx

    def limb(self, shot: Shot) -> tuple[Any, Any]:
        """A point of the lit limb, and the outward direction there."""
        sun = shot.pose.sun @ matrix(shot.pose.attitude_wxyz)
        angle = math.atan2(sun[1], sun[0]) + self.rng.uniform(-1.2, 1.2)
        outward = np.array([math.cos(angle), math.sin(angle)])
        points = self.pixels(shot, self.renderer.shape.vertices_km @ matrix(shot.pose.body_attitude_wxyz).T)
        return points[np.argmax(points @ outward)], outward

    @cached_property
    def grid(self) -> Any:
        return np.indices((self.camera.height, self.camera.width), np.float32)[::-1]

    def offsets(self, place: Any) -> Any:
        return self.grid - place.astype(np.float32)[:, None, None]

    # What the navigator is told is wrong.

    def other_body(self) -> Case:
        own = self.trial.shape
        bodies = [random_body(seed, 6000) for seed in range(12)]
        bodies += map(read_shape, sorted((self.trial.options.data / "shapes").glob("*.ply")))
        bodies = [body.scaled(own.radius_km / body.radius_km) for body in bodies]
        others = [
            b for b in bodies if abs(math.log(b.bounding_radius_km / own.bounding_radius_km)) > math.log(DIFFERENT)
        ]
        near_km, far_km = self.trial.envelope.range_km
        shots = self.trial.shots(range_km=(min(1.5 * near_km, far_km), far_km))
        return self.draw(shots, renderers=[Renderer(body, self.camera) for body in others])

    def wrong_sun(self, *angles_deg: float) -> Case:
        def misled(shot: Shot) -> Shot:
            sun = tilt(self.rng, shot.pose.sun, self.rng.uniform(*angles_deg)).apply(shot.pose.sun)
            return shot._replace(pose=shot.pose._replace(sun=sun))

        return self.camera, [Frame(misled(shot), image) for shot, image in self.sound]

    def wrong_pole(self, *angles_deg: float) -> Case:
        return self.draw(turned(shot, tilt(self.rng, UP, self.rng.uniform(*angles_deg))) for shot in self.trial.shots())

    def wrong_phase(self) -> Case:
        turns = (Rotation.from_euler("z", self.rng.uniform(20, 340), degrees=True) for _ in self.sound)
        return self.draw(map(turned, self.trial.shots(), turns))

    # Outside the envelope.

    def high_phase(self) -> Case:
        limit_deg = self.trial.trained["phase_deg"][1]
        return self.draw(self.trial.shots(phase_deg=(limit_deg + 2, 170))) if limit_deg < 168 else None

    def at_ranges(self, near_km: float, far_km: float) -> Case:
        near_km = max(near_km, 1.3 * self.trial.shape.bounding_radius_km)
        if not near_km < far_km < math.inf:
            return None
        camera = self.trial.camera_for(near_km)
        return self.draw(self.trial.shots(camera, range_km=(near_km, far_km)), camera)

    def tiny(self) -> Case:
        far_km = self.trial.envelope.range_km[1]
        focal_px = 1.5 * far_km / self.trial.shape.radius_km
        camera = Camera(64, 64, focal_px, focal_px, 31.5, 31.5)
        return self.draw(self.trial.shots(camera, range_km=(far_km / 4, far_km)), camera)

    def cut(self) -> Case:
        def moved(shot: Shot) -> Shot:
            edge_px = self.camera.width / 2 + self.rng.uniform(-0.9, 0.5) * self.radius_px(shot)
            offset = self.rng.permutation([edge_px * self.rng.choice([-1, 1]), self.rng.uniform(-0.3, 0.3) * edge_px])
            attitude = look_at(shot.pose.position_km, roll_rad=self.rng.uniform(0, 7), offset=offset / self.camera.fx)
            return shot._replace(pose=shot.pose._replace(attitude_wxyz=attitude))

        return self.draw(map(moved, self.trial.shots()))

    # The picture is spoilt.

    def spoilt(self, sensor: Callable[[Shot], dict[str, Any]]) -> Case:
        return self.draw(self.trial.shots(), sensor=sensor)

    def blur(self, canvas: Any, shot: Shot) -> None:
        cv2.GaussianBlur(canvas, (0, 0), max(self.rng.uniform(0.04, 0.25) * self.radius_px(shot), 2), canvas)

    def smear(self, canvas: Any, shot: Shot) -> None:
        reach, angle = max(round(self.rng.uniform(0.05, 0.25) * self.radius_px(shot)), 3), self.rng.uniform(0, math.pi)
        along, kernel = np.array([math.cos(angle), math.sin(angle)]), np.zeros((2 * reach + 1,) * 2, np.float32)
        cv2.line(kernel, *(np.rint(reach * (1 + way * along)).astype(int).tolist() for way in (-1, 1)), 1.0)
        canvas[:] = cv2.filter2D(canvas, -1, kernel / kernel.sum())

    def lose_rows(self, canvas: Any, shot: Shot) -> None:
        radius_px, middle = self.radius_px(shot), self.pixels(shot, np.zeros(3))[1]
        for _ in range(self.rng.integers(1, 4)):
            first = max(round(middle + self.rng.uniform(-1.2, 1) * radius_px), 0)
            canvas[first : first + 1 + int(radius_px * self.rng.random() ** 2)] = 0

    def streak(self, canvas: Any, shot: Shot) -> None:
        radius_px, angle = self.radius_px(shot), self.rng.uniform(0, math.pi)
        middle = self.pixels(shot, np.zeros(3)) + self.rng.uniform(-1.2, 1.2, 2) * radius_px
        half = self.rng.uniform(0.3, 2) * radius_px * np.array([math.cos(angle), math.sin(angle)])
        ends = np.rint([middle - half, middle + half]).astype(int).tolist()
        cv2.line(canvas, *ends, self.rng.uniform(150, 400), int(self.rng.integers(1, 3)))

    # Something is beside the limb.

    def stars(self, canvas: Any, shot: Shot) -> None:
        for place, outward in (self.limb(shot) for _ in range(3)):
            squares = (self.offsets(place + self.rng.uniform(1, 8) * outward) ** 2).sum(axis=0)
            canvas += self.rng.uniform(80, 600) * np.exp(-np.minimum(squares / self.rng.uniform(0.7, 3), 30))

    def hot_pixels(self, canvas: Any, shot: Shot) -> None:
        for place, outward in (self.limb(shot) for _ in range(10)):
            column, row = np.clip(np.rint(place + self.rng.uniform(0.5, 5) * outward), 0, len(canvas) - 1).astype(int)
            canvas[row, column] = 255

    def jet(self, canvas: Any, shot: Shot) -> None:
        place, (x, y) = self.limb(shot)
        (right, down), radius_px = self.offsets(place), self.radius_px(shot)
        along, across = (right * x + down * y) / radius_px, (right * y - down * x) / radius_px
        width = self.rng.uniform(0.03, 0.08) + 0.2 * np.abs(along)
        level = self.rng.uniform(0.15, 0.5) * np.percentile(canvas, 99.9)
        canvas += level * (along > -0.02) * np.exp(-np.minimum(np.abs(along) / 0.5 + 0.5 * (across / width) ** 2, 30))

    @cached_property
    def moon_renderer(self) -> Renderer:
        return Renderer(random_body(0, 1000, "spheroid"), self.camera)

    def moon(self, canvas: Any, shot: Shot) -> None:
        (place, outward), radius_px = self.limb(shot), self.rng.uniform(0.1, 0.25) * self.radius_px(shot)
        centre_px = place + outward * radius_px * self.rng.uniform(0.3, 3)  # from overlapping to well clear
        ray = np.array([*(centre_px - self.camera.cx), self.camera.fx]) / radius_px
        light = self.moon_renderer.radiance(-matrix(shot.pose.attitude_wxyz) @ ray, *shot.pose[1:3])
        np.maximum(canvas, np.percentile(canvas, 99.9) * light / max(light.max(), 1e-9), out=canvas)

    def faults(self) -> dict[str, Callable[[], Case]]:
        least_km, greatest_km = self.trial.trained["range_km"]
        return {
            "none": lambda: (self.camera, self.sound),
            "different body": self.other_body,
            "Sun wrong by 20-45 deg": lambda: self.wrong_sun(20, 45),
            "Sun wrong by 45-180 deg": lambda: self.wrong_sun(45, 180),
            "pole wrong by 20-45 deg": lambda: self.wrong_pole(20, 45),
            "pole wrong by 45-180 deg": lambda: self.wrong_pole(45, 180),
            "rotation wrong by 20-180 deg": self.wrong_phase,
            "phase above the envelope": self.high_phase,
            "nearer than the envelope": lambda: self.at_ranges(0.4 * least_km, 0.95 * least_km),
            "farther than the envelope": lambda: self.at_ranges(1.05 * greatest_km, 3 * greatest_km),
            "3-12 px across": self.tiny,
            "cut by the edge": self.cut,
            "overexposed 2-30 times": lambda: self.spoilt(lambda _: {"exposure": 2 * 15 ** self.rng.random()}),
            "blur of 4-25 % of the radius": lambda: self.painted(self.blur),
            "smear of 10-50 % of the radius": lambda: self.painted(self.smear),
            "lost rows": lambda: self.painted(self.lose_rows),
            "cosmic-ray streak": lambda: self.painted(self.streak),
            "stars by the limb": lambda: self.painted(self.stars),
            "hot pixels by the limb": lambda: self.painted(self.hot_pixels),
            "glow by the limb": lambda: self.spoilt(lambda _: {"glow": self.rng.uniform(0.15, 0.4)}),
            "moon by the limb": lambda: self.painted(self.moon),
            "jet by the limb": lambda: self.painted(self.jet),
        }


def main() -> None:
    options = parse(__doc__, frames=200, size_px=384)
    for trial in (Trial(argument, options) for argument in options.models):
        trial.up_to_phase(90)
        campaign, rows = Campaign(trial), []
        for index, (name, make) in enumerate(campaign.faults().items()):
            campaign.rng = np.random.default_rng([options.seed, index])  # so that --only changes no frame
            if options.only not in name or (case := make()) is None:
                continue
            for known in SUN_ONLY, POLE, PHASE:
                scores = trial.score(known, case[1], case[0])
                summary, misleading = scores.summary(), (scores.sigmas > 5) & (scores.error_percent > 3)
                share = f"{100 * misleading.mean():.1f}"
                rows.append([name, known, share, number(summary["mean_percent"]), counts(summary["statuses"])])
        headings = ["fault", "known", "misleading, %", "mean error, %", "statuses"]
        print(Table(f"{trial.name}: {trial.caption()}", headings, rows).text(), flush=True)


if __name__ == "__main__":
    main()
