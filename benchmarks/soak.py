"""A long run against `celmnav serve`, with faults and bad clients. Exits 1 if a frame is lost or memory grows.

python benchmarks/soak.py [--frames 200000] [--large]
"""

import argparse
import socket
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from celmnav.board.bench import sample_frames
from celmnav.board.stored import StoredFrames
from celmnav.files.cameras import write_camera
from celmnav.files.spins import write_spin
from celmnav.link import protocol
from celmnav.link.client import Client
from celmnav.link.faults import Faults
from celmnav.link.replay import Replay

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from link_helpers import server_process

FAULTS = Faults(drop=0.02, late=0.002, duplicate=0.02, damage=0.05, late_s=0.002, seed=1)
INTERVAL = 1000  # frames between one bad client and the next, and between readings of memory
BURST = 16


def misbehave(address, kind, frame):
    """One bad client, from its connection to the server's last word."""
    message = protocol.frame_message(0, frame)
    sent = {
        "garbage": b"not a frame at all",
        "oversized": protocol.header(protocol.Kind.FRAME, 0, protocol.MAX_ID),
        "stalled": message[:200],
        "vanished": message[: len(message) // 2],
        "hasty": message * BURST,
    }[kind]
    with socket.create_connection(protocol.parse_address(address), 60) as connection:
        connection.sendall(sent)
        if kind != "stalled":
            connection.shutdown(socket.SHUT_WR)
        while connection.recv(1 << 16):
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--large", action="store_true", help="1024 x 1024 frames, not the selftest's small ones")
    options = parser.parse_args()
    stored = StoredFrames.load("bench" if options.large else "selftest")
    frames = sample_frames(stored, stored.camera) if options.large else list(stored.frames.values())
    truth_km, bad_clients, memory_mb, wrong = stored.truth_km, Counter(), [], 0
    with tempfile.TemporaryDirectory() as folder:
        write_camera(f"{folder}/camera.json", stored.camera)
        write_spin(f"{folder}/spin.json", stored.spin)
        arguments = "--camera", f"{folder}/camera.json", "--spin", f"{folder}/spin.json", "--stall-s", 1
        with server_process(*arguments) as (process, address), Client(address, 60) as client:
            replay, watched, started_s = Replay(client, faults=FAULTS), psutil.Process(process.pid), time.monotonic()
            for index in range(options.frames):
                fix = replay.send(frames[index % len(frames)])
                if fix.ok:
                    error_km = fix.position_km - truth_km[index % len(frames)]
                    wrong += not error_km @ np.linalg.solve(fix.covariance_km2, error_km) < 6**2
                if (index + 1) % INTERVAL == 0:
                    memory_mb.append(watched.memory_info().rss / 1e6)
                    kind = ("garbage", "oversized", "stalled", "vanished", "hasty")[len(memory_mb) % 5]
                    misbehave(address, kind, frames[0])
                    bad_clients[kind] += 1
            state = client.housekeeping()
            process.terminate()
            exit_code = process.wait(60)

    injected, hasty = replay.injected, BURST * bad_clients["hasty"]
    delivered = options.frames - injected["drop"] + injected["duplicate"] + hasty
    checks = {
        "the server ended in good order": exit_code == 0,
        "every frame has a row": sum(replay.statuses.values()) == options.frames,
        "the server counted every frame sent": state["frames"] == sum(state["counts"].values()) == delivered,
        "it counted every bad client": all(state[kind] == n for kind, n in bad_clients.items() if kind != "hasty"),
        "duplicates got the same bits": replay.differing_duplicates == 0,
        "no fix is 6 sigma from the truth": wrong == 0,
        "memory is flat within 5 MB and under 200 MB": np.ptp(memory_mb) < 5 and max(memory_mb) < 200,
    }
    print(f"{options.frames} frames of {stored.camera.width} px across in {time.monotonic() - started_s:.0f} s")
    print(f"faults {dict(injected)}\nbad clients {dict(bad_clients)}\nrows {dict(replay.statuses)}, {wrong} wrong")
    print("server", {name: state[name] for name in protocol.COUNTERS})
    print(f"memory {memory_mb[0]:.1f} MB at first, {memory_mb[-1]:.1f} at last, span {np.ptp(memory_mb):.1f}")
    for name, passed in checks.items():
        print("ok    " if passed else "FAILED", name)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
