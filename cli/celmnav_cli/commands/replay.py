"""`celmnav replay`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from celmnav_cli.console import say
from celmnav_cli.options import ForceOption, ReadingOptions, SeedOption, SequenceArgument, with_options


def _chance(fault: str) -> Any:
    return typer.Option(metavar="CHANCE", help=f"Share of frames {fault}, from 0 to 1.")


@with_options
def replay(
    sequence: SequenceArgument,
    to: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where `celmnav serve` listens.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The fixes; standard output if not given.")] = None,
    format: Annotated[str | None, typer.Option(metavar="csv|jsonl", help="By default that of the file's name.")] = None,
    force: ForceOption = False,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="Frames a second.")] = None,
    recorded_clock: Annotated[bool, typer.Option("--recorded-clock", help="Follow the frames' own times.")] = False,
    speed: Annotated[float | None, typer.Option(metavar="X", help="The recorded clock, X times as fast.")] = None,
    deadline_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="By default one period at a rate, or else the server's.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the latency (needs the ground extra).")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="The summary and housekeeping, as JSON.")] = None,
    drop: Annotated[float, _chance("never sent")] = 0,
    late: Annotated[float, _chance("sent late")] = 0,
    duplicate: Annotated[float, _chance("sent twice")] = 0,
    damage: Annotated[float, _chance("damaged")] = 0,
    late_ms: Annotated[float | None, typer.Option(metavar="MS", help="How late; by default 1.5 deadlines.")] = None,
    seed: SeedOption = 0,
    camera: Annotated[Path | None, typer.Option(metavar="FILE", help="For a sequence without camera.json.")] = None,
    timeout_s: Annotated[float, typer.Option(metavar="S", help="Give up on a server that is silent so long.")] = 10,
    *,
    reading: ReadingOptions,
) -> None:
    """Stream a sequence to a server; write its fixes and report the latency."""
    from celmnav import InputError, atomic
    from celmnav.files.fixes import open_fixes
    from celmnav.link.client import Client, LinkError
    from celmnav.link.faults import Faults
    from celmnav.link.frame import Frame
    from celmnav.link.replay import Pace, Replay

    if plot:
        from celmnav_ground.latency_plot import check_format, plot_latency

        check_format(plot)
    pace = Pace(rate, 1.0 if recorded_clock and speed is None else speed, _seconds(deadline_ms))
    faults = Faults(drop, late, duplicate, damage, _seconds(late_ms), seed)
    source = reading.sequence(sequence, camera)
    total = len(source)
    stopped, server, place = None, None, str(out)
    with Client(to, timeout_s) as client:
        run = Replay(client, pace, faults)
        ours, theirs = (source.camera.width, source.camera.height), (run.server["width"], run.server["height"])
        if ours != theirs:
            cause = "its camera is {} x {} and the server's {} x {}".format(*ours, *theirs)
            raise InputError(sequence, cause, "start the server with this sequence's camera")
        try:
            with open_fixes(out, format, force) as writer:
                place = writer.stream.name if out else "standard output"
                for row, image in source.frames():
                    writer.write(row.image, row.time, run.send(Frame.of_row(row, image)))
        except LinkError as error:
            stopped = f"{to}: the server was lost ({error})"
        except KeyboardInterrupt:
            stopped = "interrupted"
        else:
            with suppress(LinkError):
                server = client.housekeeping()
    summary = run.summary() | {"stopped": stopped, "server": server}
    _tell(summary)
    if stopped:
        say(f"celmnav: {stopped}; the first {run.rows} of {total} rows are kept in {place}")
    if report:
        atomic.write_bytes(report, json.dumps(summary, indent=2).encode() + b"\n")
    if plot and run.latency.rows:
        plot_latency(run.latency, plot)
    if stopped:
        raise typer.Exit(130 if stopped == "interrupted" else 1)


def _seconds(time_ms: float | None) -> float | None:
    return None if time_ms is None else time_ms / 1e3


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def _tell(summary: dict[str, Any]) -> None:
    say(f"{summary['rows']} frames: {_listed(summary['statuses'])}")
    if summary["latency"]["answered"]:
        line = "round trip: median {median_ms:.3f} ms, 99th percentile {p99_ms:.3f} ms, worst {worst_ms:.3f} ms; "
        say((line + "{missed_deadlines} missed the deadline of {deadline_ms:g} ms").format(**summary["latency"]))
    if summary["injected"]:
        say(f"faults injected: {_listed(summary['injected'])}")
    if summary["differing_duplicates"]:
        say(f"warning: {summary['differing_duplicates']} duplicates got another answer than the first time")
    if server := summary["server"]:
        counts = _listed({name: server[name] for name in ("frames", "dropped", "skipped", "repeated", "overruns")})
        say(
            f"server since its start: {counts}; worst {server['worst_s'] * 1e3:.3f} ms; recording {server['recording']}"
        )
