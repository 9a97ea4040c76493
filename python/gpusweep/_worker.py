"""A worker's program: see `_workers`. Its argument is the descriptor of its connection."""

import linecache
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

from gpusweep._definition import Definition
from gpusweep._native import Session


def end_with_parent() -> None:
    """Even from a policy that is stuck, and however the parent ends: that closes this pipe."""
    pipe = os.dup(0)
    # A policy that asks for input then fails, and does not wait.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def serve(connection: Connection) -> None:
    definitions: list[Definition] = connection.recv()
    for definition in definitions:
        for file, lines in definition.sources.items():
            linecache.cache[file] = (0, None, lines, file)
    session = Session(definitions)
    while True:
        answer = session.answer(connection.recv_bytes())
        sys.stdout.flush()
        connection.send_bytes(answer)


if __name__ == "__main__":
    # Slurm signals every process of a job. The parent must see a cancelled run, not a failed one.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    end_with_parent()
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
