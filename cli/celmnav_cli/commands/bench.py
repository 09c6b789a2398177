"""`celmnav bench`."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from celmnav_cli.console import say
from celmnav_cli.options import MODEL_HELP, NavigatorOptions, with_options
from celmnav_cli.tables import JsonOption, print_table

_FRAMES_HELD = 16
_KNOWN = ("sun", "pole", "phase")


@with_options
def bench(
    name: Annotated[str, typer.Argument(metavar="[MODEL]", help=MODEL_HELP)] = "demo",
    model: Annotated[str | None, typer.Option("--model", metavar="MODEL", help="The same as the argument.")] = None,
    sequence: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Time its first {_FRAMES_HELD} frames, not the stored ones.")
    ] = None,
    known: Annotated[
        str, typer.Option(metavar="|".join(_KNOWN), help="How much of the stored frames' spin the navigator is told.")
    ] = "phase",
    frames: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many fixes to time.")] = 1000,
    cold: Annotated[bool, typer.Option("--cold", help="Also time a start with nothing compiled.")] = False,
    as_json: JsonOption = False,
    *,
    options: NavigatorOptions,
) -> None:
    """Time start-up and each stage on this machine, with memory and CPU use."""
    from dataclasses import asdict

    from celmnav import Camera, InputError, Navigator, Spin
    from celmnav.board.bench import measure, sample_frames
    from celmnav.board.stored import StoredFrames
    from celmnav.link.frame import Frame

    if known not in _KNOWN:
        raise InputError("--known", f"{known!r} is unknown", f"use one of {', '.join(_KNOWN)}")
    spin = Spin.load(options.spin) if options.spin else None
    if sequence:
        from celmnav.files.sequence import Sequence

        source = Sequence(sequence, camera=options.camera)
        camera, samples = source.camera, [Frame.of_row(*pair) for pair in islice(source.frames(), _FRAMES_HELD)]
        if not samples:
            raise InputError(sequence, "it has no frames", "give a sequence with at least one")
    else:
        stored = StoredFrames.load("bench")
        camera = Camera.load(options.camera) if options.camera else stored.camera
        samples, spin = sample_frames(stored, camera), spin or stored.spin_for(known)
    result = measure(Navigator(model or name, camera, spin, **asdict(options.settings)), samples, frames, cold)
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        _show(result)
    if not sequence and set(result["statuses"]) != {"ok"}:
        say("note: the stored frames show the demo body, and some were refused; time your own with --sequence")


def _show(result: dict[str, Any]) -> None:
    statuses = ", ".join(f"{count} {status}" for status, count in result["statuses"].items())
    print("{model} on {camera_px[0]} x {camera_px[1]} frames, provider {provider}: ".format(**result) + statuses)
    rows = [(name, *(f"{time_ms:.3f}" for time_ms in times.values())) for name, times in result["stages"].items()]
    print_table(("stage", "median (ms)", "99 % (ms)", "worst (ms)"), rows)
    parts = "{to_first_fix_s:.2f} s to the first fix: imports {imports_s:.2f} s, navigator {navigator_s:.2f} s, "
    for label, key in ("start-up", "startup"), ("cold start", "cold_startup"):
        if result[key]:
            print(f"{label:<12}" + (parts + "first frame {first_frame_ms:.3f} ms").format(**result[key]))
    print("memory      {peak_memory_mb:.0f} MB at most".format(**result))
    print("CPU         {cpu_ms_per_frame:.3f} ms a frame, {cores_used:.2f} cores".format(**result))
    print("machine     {architecture}, {cpu}, {cores} cores".format(**result["machine"]))
    print("versions    " + ", ".join(f"{name} {number}" for name, number in result["versions"].items()))
