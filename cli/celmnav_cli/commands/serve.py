"""`celmnav serve`."""

import functools
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from celmnav_cli.console import say
from celmnav_cli.options import ForceOption, ModelOption, NavigatorOptions, with_options


@with_options
def serve(
    model: ModelOption,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other computers in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 5757,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Store the frames as a sequence.")] = None,
    force: ForceOption = False,
    deadline_ms: Annotated[float, typer.Option(metavar="MS", help="A frame that takes longer is an overrun.")] = 100,
    stall_s: Annotated[float, typer.Option(metavar="S", help="Drop a client that stops in mid-message.")] = 5,
    *,
    options: NavigatorOptions,
) -> None:
    """Answer frames over TCP with fixes, until interrupted."""
    from celmnav import Camera, InputError, atomic
    from celmnav.link.protocol import COUNTERS, read_housekeeping
    from celmnav.link.server import Server
    from celmnav.link.systemd import notify_ready

    if options.camera is None:
        raise InputError("--camera", "it is missing", "give the calibration of the camera that the frames come from")
    if record:
        atomic.refuse_existing(record, force)
    navigator = options.navigator(model, Camera.load(options.camera), oriented=True)
    server = Server(navigator, host, port, deadline_s=deadline_ms / 1e3, stall_s=stall_s, report=say)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if record:
            from celmnav.files.sequence import SequenceWriter
            from celmnav.link import recorder

            writer = stack.enter_context(SequenceWriter(record, navigator.camera, force=force, fast=True))
            server.record = functools.partial(recorder.record, writer)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.enter_context(server)
        say(f"ready, listening on {server.address}")
        notify_ready()
        while True:
            time.sleep(1)  # a signal that lands on another thread is handled only when this one wakes
    state = read_housekeeping(server.housekeeping())
    counts = {**{name: state[name] for name in COUNTERS if state[name] or name == "frames"}, **state["counts"]}
    say(f"stopped: {', '.join(f'{count} {name}' for name, count in counts.items())}")
