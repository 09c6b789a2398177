"""`celmnav fix`: a position fix for every frame of a sequence, or for one image."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from celmnav.errors import InputError
from celmnav_cli.console import progress, say
from celmnav_cli.options import ForceOption, ModelOption, NavigatorOptions, ReadingOptions, with_options

if TYPE_CHECKING:
    from celmnav.files.attitudes import AttitudeHistory
    from celmnav.files.rows import Row

_IMAGE_SUFFIXES = ".png .tif .tiff .pgm .ppm .jpg .jpeg .bmp .npy .fit .fits .fts .img .lbl .xml .raw"
_PROBLEMS_SHOWN = 3  # of each status
_INTERRUPTED = 130
_Quaternion = tuple[float, float, float, float] | None


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@with_options
def fix(
    source: Annotated[Path, typer.Argument(metavar="SEQUENCE", help="A sequence's folder or CSV file, or one image.")],
    model: ModelOption,
    out: Annotated[Path | None, _option("FILE", "Where the fixes go; standard output if not given.")] = None,
    format: Annotated[str | None, _option("csv|jsonl", "By default, what the suffix of --out says, or CSV.")] = None,
    plot: Annotated[Path | None, _option("FILE", "Draw the trajectory and its sigmas: .png, .pdf or .svg.")] = None,
    attitude: Annotated[_Quaternion, _option("W X Y Z", "For one image: camera to reference frame.")] = None,
    sun: Annotated[tuple[float, float, float] | None, _option("X Y Z", "For one image: body to Sun.")] = None,
    time: Annotated[str, typer.Option("--time", metavar="TIME", help="For one image: ISO 8601, or seconds.")] = "",
    body_attitude: Annotated[_Quaternion, _option("W X Y Z", "For one image: AS to reference frame.")] = None,
    force: ForceOption = False,
    *,
    reading: ReadingOptions,
    options: NavigatorOptions,
) -> None:
    """Fix the position in every frame of a sequence, or in one image."""
    from celmnav.files.cameras import read_camera
    from celmnav.files.fixes import open_fixes
    from celmnav.files.run import fix_frame
    from celmnav.files.sequence import find_camera, load_frame

    frames: Iterable[tuple[Row, Any]]
    if attitude or sun or time or body_attitude or source.suffix.lower() in _IMAGE_SUFFIXES.split():
        row = _single_row(source, attitude, sun, time, body_attitude, reading.history())
        frames, total = [load_frame(row, reading.flip_rows)], 1
        camera = read_camera(options.camera or find_camera(source.parent))
        oriented = bool(body_attitude)
    else:
        sequence = reading.sequence(source, options.camera)
        frames, total, camera = sequence.frames(), len(sequence), sequence.camera
        oriented = sequence.has_body_attitude
    if plot:
        from celmnav_ground.trajectory_plot import Track, check_plot_path, plot_trajectory

        check_plot_path(plot, force)
        track = Track()
    navigator = options.navigator(model, camera, oriented)

    counts: Counter[str] = Counter()
    interrupted = False
    # Rows on the terminal are their own progress, and a bar would be drawn through them.
    bar = progress() if total > 1 and (out or not sys.stdout.isatty()) else nullcontext(lambda *_: None)
    try:
        with open_fixes(out, format, force) as writer, bar as report:
            for done, (row, image) in enumerate(frames, 1):
                result = fix_frame(navigator, row, image)
                writer.write(row.image, row.time, result)
                counts[result.status] += 1
                if row.problem and counts[result.status] <= _PROBLEMS_SHOWN:
                    say(f"{f'line {row.line}' if row.line else row.image}: {result.status}: {row.problem}")
                if plot:
                    track.add(result)
                report("Fixing", done, total)
    except KeyboardInterrupt:
        interrupted = True
    say(_summary(counts, total, out, interrupted))
    if plot:
        plot_trajectory(track, plot, source.resolve().name)
    if interrupted:
        raise typer.Exit(_INTERRUPTED)


def _single_row(
    path: Path,
    attitude: _Quaternion,
    sun: tuple[float, float, float] | None,
    time: str,
    body_attitude: _Quaternion,
    history: "AttitudeHistory | None",
) -> "Row":
    import numpy as np

    from celmnav.files.images import read_image
    from celmnav.files.rows import Row
    from celmnav.files.times import parse_time

    if path.is_dir() or path.suffix.lower() == ".csv":
        raise InputError(path, "a sequence has its own attitudes, Sun and times", "give those options with one image")
    read_image(path)  # with nothing else to go on to, an unreadable image is an error and not a row
    if not sun or bool(attitude) == bool(history) or (history and not time):
        cure = "give --sun X Y Z, and either --attitude W X Y Z or --attitude-history with --time"
        raise InputError(path, "one image needs its attitude and the Sun", cure)
    try:
        time_s = parse_time(time) if time else None
    except ValueError as error:
        raise InputError("--time", str(error), "give ISO 8601, or plain seconds") from None
    body = np.array(body_attitude) if body_attitude else None
    row = Row(str(path), path, time, time_s, np.array(attitude or [np.nan] * 4), np.array(sun), body)
    return row.with_attitude_from(history) if history else row


def _summary(counts: Counter[str], total: int, out: Path | None, interrupted: bool) -> str:
    from celmnav.files.fixes import partial_path

    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.most_common()) or "none"
    if not interrupted:
        return f"{total:,} frame{'s' * (total != 1)}: {statuses}"
    kept = f"; the rows are in {partial_path(out) if partial_path(out).exists() else out}" if out else ""
    return f"Interrupted after {counts.total():,} of {total:,} frames: {statuses}{kept}"
