"""The `gpusweep` command: the program's own, with `--plugin`."""

import contextlib
import importlib.util
import signal
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path

from gpusweep._definition import define_all
from gpusweep._native import Session, command_line
from gpusweep._policy import AnyPolicy, Policy, Ranked, is_policy
from gpusweep._workers import Workers
from gpusweep.errors import PolicyError


def main() -> int:
    # The commands handle it themselves, and Python would only note it for later.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    with contextlib.ExitStack() as cleanup:

        def load(files: list[Path], are_for_jobs: bool) -> tuple[Session, list[str]]:
            files = list(dict.fromkeys(Path(file).absolute() for file in files))
            definitions = define_all(policy for file in files for policy in load_plugin(file))
            for definition in definitions:
                if are_for_jobs and definition.why_uncached:
                    raise PolicyError(
                        f"jobs pass their results on through the store, and the runs of "
                        f"`{definition.name}` cannot be cached: {definition.why_uncached}"
                    )
                for warning in definition.warnings():
                    print(f"warning: {warning}", file=sys.stderr)
            workers = cleanup.enter_context(contextlib.closing(Workers(definitions)))
            # With -P, no folder in which a job starts can hide a module.
            command = [sys.executable, "-P", "-m", "gpusweep"]
            command += [f"--plugin={file}" for file in files]
            return Session(definitions, workers.if_usable), command

        return command_line(["gpusweep", *sys.argv[1:]], load)


def load_plugin(file: Path) -> list[AnyPolicy]:
    """Runs a file, and gives the policies that it defines or imports."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise PolicyError(f"cannot read {file}: {error.strerror}") from None
    name = f"gpusweep_plugin_{len(sys.modules)}"
    spec = importlib.util.spec_from_loader(name, SourceFileLoader(name, str(file)))
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Last, so that a plugin called `queue.py` hides nothing.
    sys.path.append(str(file.parent))
    try:
        # Not through the loader, whose cache misses an edit within the same second.
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        lines = traceback.format_exception(type(error), error, frames)
        raise PolicyError(f"cannot load {file}:\n{''.join(lines).rstrip()}") from None
    policies = [
        value
        for key, value in vars(module).items()
        if is_policy(value) and not key.startswith("_") and not is_only_a_base(value)
    ]
    if not policies:
        raise PolicyError(
            f"{file} has no policy: no function under `@gpusweep.ranked`, and no subclass of "
            "`gpusweep.Policy` with a method `schedule`"
        )
    return policies


def is_only_a_base(policy: AnyPolicy) -> bool:
    return not isinstance(policy, Ranked) and policy.schedule is Policy.schedule
