"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from celmnav.errors import InputError
from celmnav.settings import DEFAULT_ATTITUDE_SIGMA_RAD, FRAMES, PROVIDERS, Settings
from celmnav_cli.console import say

if TYPE_CHECKING:
    from celmnav import Camera, Navigator
    from celmnav.files.attitudes import AttitudeHistory
    from celmnav.files.sequence import Sequence

MODEL_HELP = "An .onnx file, or a shipped name: didymos, hartley2, lutetia, 67p, demo."
ModelOption = Annotated[str, typer.Option("--model", metavar="MODEL", help=MODEL_HELP)]
SequenceArgument = Annotated[Path, typer.Argument(metavar="SEQUENCE", help="A sequence's folder, or its CSV file.")]
SpinOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The pole, and perhaps the rotation phase.")]
ShapeSigmaOption = Annotated[
    float | None,
    typer.Option(metavar="FRACTION", help="1-sigma error of the mesh's size and centre, as a fraction of its radius."),
]
RangeOption = Annotated[tuple[float, float] | None, typer.Option("--range-km", metavar="MIN MAX", help="Ranges.")]
PhaseOption = Annotated[
    tuple[float, float] | None, typer.Option("--phase-deg", metavar="MIN MAX", help="Phase angles.")
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
UnitsOption = Annotated[str, typer.Option(metavar="km|m", help="The mesh's unit of length.")]
KeepOriginOption = Annotated[bool, typer.Option("--keep-origin", help="Take the mesh's origin as the centre of mass.")]


@dataclass(frozen=True)
class NavigatorOptions:
    """The SETTINGS of every command that makes a navigator. Each field is an option."""

    camera: Annotated[Path | None, typer.Option(metavar="FILE", help="The camera's calibration.")] = None
    spin: SpinOption = None
    frame: Annotated[str, typer.Option(metavar="|".join(FRAMES), help="The frame of the fixes.")] = Settings.frame
    no_limb: Annotated[bool, typer.Option("--no-limb", help="Use the network alone.")] = False
    attitude_sigma: Annotated[float, typer.Option(metavar="RAD", help="1-sigma error of the attitude, each axis.")] = (
        DEFAULT_ATTITUDE_SIGMA_RAD
    )
    shape_sigma: ShapeSigmaOption = None
    provider: Annotated[str, typer.Option(metavar="|".join(PROVIDERS), help="Where the network runs.")] = (
        Settings.provider
    )

    @property
    def settings(self) -> Settings:
        return Settings(self.frame, not self.no_limb, self.attitude_sigma, self.shape_sigma, self.provider)

    def navigator(self, model: str, camera: "Camera", oriented: bool) -> "Navigator":
        """A navigator with these settings. `oriented` is whether the frames may bring the body's attitude."""
        from celmnav import Navigator, Spin

        spin, settings = Spin.load(self.spin) if self.spin else None, self.settings
        if not oriented and settings.frame in ("W", "AS") and not (spin and (settings.frame == "W" or spin.has_phase)):
            cause = f"it needs the {'pole' if settings.frame == 'W' else 'rotation phase'}"
            raise InputError(f"--frame {settings.frame}", cause, "give a --spin file with it, or the body's attitude")
        return Navigator(model, camera, spin, **asdict(settings))


@dataclass(frozen=True)
class ReadingOptions:
    """How every command reads a sequence. Each field is an option."""

    attitude_history: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A star tracker's history: CSV or CCSDS AEM.")
    ] = None
    max_gap: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The history's longest step that is not a gap.")
    ] = None
    flip_rows: Annotated[bool, typer.Option("--flip-rows", help="The images store their bottom row first.")] = False

    def history(self) -> "AttitudeHistory | None":
        from celmnav.files.attitudes import AttitudeHistory

        if self.max_gap is not None and not self.attitude_history:
            raise InputError("--max-gap", "there is no history for it to apply to", "add --attitude-history FILE")
        history = AttitudeHistory(self.attitude_history, self.max_gap) if self.attitude_history else None
        if history and history.lost:
            say(f"{history.path}: {history.lost:,} unusable samples were left out")
        return history

    def sequence(self, path: Path, camera: Path | None) -> "Sequence":
        from celmnav.files.sequence import Sequence

        sequence = Sequence(path, camera, self.history(), self.flip_rows)
        if not len(sequence):
            raise InputError(sequence.path, "it has no rows below its header", "add a row for each frame")
        return sequence


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of each dataclass above that it takes as a keyword."""
    own = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {name: value.annotation for name, value in own.items() if is_dataclass(value.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters = [
        value.replace(kind=value.KEYWORD_ONLY) for name in own for value in fields.get(name, {name: own[name]}).values()
    ]

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        made = {name: group(**{field: given.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**given, **made)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {value.name: value.annotation for value in parameters}
    return wrapper
