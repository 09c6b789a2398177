"""`celmnav evaluate`: how good a model, or anyone's fixes, is on a sequence with truth."""

import json
from pathlib import Path
from typing import Annotated

import typer

from celmnav_cli.console import progress, say
from celmnav_cli.options import (
    MODEL_HELP,
    ForceOption,
    NavigatorOptions,
    ReadingOptions,
    SequenceArgument,
    with_options,
)


@with_options
def evaluate(
    sequence: SequenceArgument,
    model: Annotated[str | None, typer.Option("--model", metavar="MODEL", help=MODEL_HELP)] = None,
    fixes: Annotated[Path | None, typer.Option(metavar="FILE", help="Fixes to score, in place of a model.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a page with plots, index.html.")] = None,
    radius_km: Annotated[
        float | None, typer.Option(metavar="KM", help="The body's mean radius, for the centroid-and-size estimate.")
    ] = None,
    force: ForceOption = False,
    *,
    reading: ReadingOptions,
    options: NavigatorOptions,
) -> None:
    """Score a model or a file of fixes against a sequence's truth, beside the centroid-and-size estimate."""
    from celmnav_ground.evaluate import run
    from celmnav_ground.evaluate.tables import tables

    if report:
        from celmnav_ground.evaluate.report import page_path, write_report

        page_path(report, force)
    frames = reading.sequence(sequence, options.camera)
    total = len(frames)
    navigator = options.navigator(model, frames.camera, frames.has_body_attitude) if model else None
    spin = navigator.spin if navigator else options.spin
    with progress() as show:
        evaluation = run.evaluate(
            frames, navigator, fixes=fixes, spin=spin, radius_km=radius_km,
            on_frame=lambda done: show("Scoring", done, total), frame=options.settings.frame,
        )  # fmt: skip
    summary = evaluation.summary()
    print(json.dumps(summary, indent=2) if as_json else "\n".join(table.text() for table in tables(summary)))
    if report:
        say(f"Wrote {write_report(evaluation, report, force)}")
