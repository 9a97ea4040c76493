"""Scripts, terminals and notebooks: cores, progress and Ctrl-C."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import nbformat
import pytest

# No `if __name__ == "__main__"`: a worker must not run the script again.
STUCK = """
import os, pathlib, gpusweep

class Stuck(gpusweep.Policy):
    reads = []
    def __init__(self, is_stuck=False):
        if is_stuck and not os.path.exists("free"):
            pathlib.Path("pid.new").write_text(str(os.getpid()))
            os.rename("pid.new", "pid")
            while True: pass
    def schedule(self, round):
        for job in round.waiting: round.start(job)
"""
STUCK_SPEC = """
base = { workload.jobs = 20, workload.cold_start = true, policy = "stuck" }
grid.stuck.is_stuck = [false, true]
"""
RUN_STUCK = 'print(gpusweep.run("stuck.toml", policies=[Stuck], threads=1))'


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def stop(args, how, once):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [sys.executable, *args], stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal
    ) as process:
        try:
            wait_until(once)
            process.send_signal(how)
            return process.communicate(timeout=60)[1], process.returncode
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("args", "how", "status", "says"),
    [
        (["script.py"], signal.SIGINT, -signal.SIGINT, "with 1 new run finished and stored"),
        (
            ["-m", "gpusweep", "run", "--threads=1", "--plugin=stuck.py"],
            signal.SIGINT,
            130,
            "1 of 2",
        ),
        (["script.py"], signal.SIGKILL, -signal.SIGKILL, ""),
    ],
)
def test_a_stuck_policy_is_stopped_and_the_sweep_resumes(command, args, how, status, says):
    Path("stuck.toml").write_text(STUCK_SPEC)
    Path("stuck.py").write_text(STUCK)
    Path("script.py").write_text(STUCK + RUN_STUCK)
    printed, returned = stop(args, how, once=Path("pid").exists)
    assert returned == status and says in printed, printed
    wait_until(lambda: has_ended(Path("pid").read_text()))
    if how == signal.SIGINT:
        Path("free").touch()
        ran = command(*args, program=sys.executable)
        assert "1 simulated, 1 cached" in ran.stdout + ran.stderr


def test_ctrl_c_stops_built_in_policies():
    script = "import gpusweep; gpusweep.run({'grid.seed': range(100_000)})"
    printed, _ = stop(["-c", script], signal.SIGINT, once=Path("results/store").exists)
    assert "KeyboardInterrupt" in printed and "To resume" in printed


# Each run waits until it has seen another under way, so the sweep ends only if two run at once.
MEETING = """
import os, pathlib, time, gpusweep

class Meeting(gpusweep.Policy):
    reads, metrics = [], ["pid"]
    def __init__(self, seed):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        for _ in range(3000):
            time.sleep(0.02)
            if len(list(pathlib.Path().glob("*.pid"))) == 2:
                return time.sleep(0.4)
        raise TimeoutError
    def schedule(self, round):
        for job in round.waiting: round.start(job)
    def report(self):
        return {"pid": os.getpid()}

def sweep(policy=Meeting):
    base = {"workload.jobs": 5, "workload.cold_start": True, "policy": policy}
    return gpusweep.run({"base": base, "grid.seed": range(4)}, threads=2)
"""


def test_a_notebook_uses_every_core_and_shows_progress_and_tracebacks():
    cells = [
        MEETING,
        "results = sweep()\nprint(results.runs['pid'].n_unique(), results.simulated)",
        MEETING,
        "print(sweep().cached)",
        "@gpusweep.ranked\ndef wrong(job):\n    return job.gpus / 0  # here\n\nsweep(wrong)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, "book.ipynb")
    execute = [Path(sys.executable).with_name("jupyter-execute"), "--inplace", "book.ipynb"]
    subprocess.run([*execute, "--kernel_name=python3"], check=True, timeout=300)
    notebook = nbformat.read("book.ipynb", as_version=4)

    def text(cell, stream):
        outputs = notebook.cells[cell].outputs
        return "".join(output.text for output in outputs if output.get("name") == stream)

    assert text(1, "stdout") == "2 4\n"
    assert "0/4 runs" in text(1, "stderr") and "4/4 runs" in text(1, "stderr")
    assert (text(3, "stdout"), text(3, "stderr")) == ("4\n", "")
    assert "return job.gpus / 0  # here" in text(4, "stderr")


def test_a_terminal_shows_progress_and_a_pipe_does_not(command):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([sys.executable, "-c", MEETING + "sweep()"], stderr=theirs, check=True)
    os.close(theirs)
    assert b"4/4 runs" in os.read(ours, 1 << 16)
    os.close(ours)
    for path in Path().glob("*.pid"):
        path.unlink()
    edited = MEETING.replace("0.4", "0.3") + "sweep()"
    assert command("-c", edited, program=sys.executable).stderr == ""


@pytest.mark.parametrize("page", ["docs/own-policy.md", "docs/python.md"])
def test_the_manual_runs(command, root, page):
    blocks = re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.DOTALL | re.M)
    assert blocks
    Path("page.py").write_text("\n".join(blocks))
    command("-W", "error", "page.py", program=sys.executable)


def test_the_example_learns(command, root):
    printed = command(root / "examples/python/learn.py", program=sys.executable).stdout
    before_s, after_s = map(int, re.findall(r"\d+", printed))
    assert after_s < before_s
