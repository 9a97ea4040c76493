"""The processes that simulate Python policies, one for each of a sweep's threads.

`multiprocessing` would run the user's script again in each, or fork a process that has threads.
"""

import contextlib
import os
import signal
import subprocess
import sys
from multiprocessing.connection import Pipe
from typing import Self

from gpusweep._definition import Definition
from gpusweep.errors import Error

POLL_S = 0.05


class Workers:
    """Starts them as they are needed. The sweep's threads all call `send`."""

    def __init__(self, definitions: list[Definition]) -> None:
        self.definitions = [definition.for_workers() for definition in definitions]
        self.idle: list[Worker] = []
        self.started: list[Worker] = []

    @property
    def if_usable(self) -> Self | None:
        return self if all(definition.pickled for definition in self.definitions) else None

    def send(self, request: bytes) -> "Worker":
        try:
            worker, is_new = self.idle.pop(), False
        except IndexError:
            worker, is_new = Worker(self.idle), True
            self.started.append(worker)
        # If it has died, `poll` says how.
        with contextlib.suppress(ConnectionError):
            if is_new:
                worker.connection.send(self.definitions)
            worker.connection.send_bytes(request)
        return worker

    def close(self) -> None:
        for worker in self.started:
            worker.kill()


class Worker:
    def __init__(self, idle: list["Worker"]) -> None:
        self.idle = idle
        self.connection, theirs = Pipe()
        environment = {
            # There is already a process for each core.
            "OMP_NUM_THREADS": "1",
            **os.environ,
            # Sets of text then have one order in every run.
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(os.fspath(path) or "." for path in sys.path),
        }
        with theirs:
            # In a session of its own, Ctrl-C does not reach it.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gpusweep._worker", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )

    def poll(self) -> bytes | None:
        """The answer, if it comes within a moment."""
        try:
            if not self.connection.poll(POLL_S):
                return None
            answer = self.connection.recv_bytes()
        except (EOFError, ConnectionError):
            self.kill()
            status = self.process.returncode
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise Error(f"the process that ran its policy ended: {how}") from None
        self.idle.append(self)
        return answer

    def kill(self) -> None:
        with self.process, self.connection:
            self.process.kill()
