"""Gets the probes into whichever runners a command ends up starting, through its environment."""

import json
from collections.abc import Iterable, Mapping, Sequence

from heal_check import system
from heal_check.runners import RUNNERS, runner
from heal_check.runners.protocol import Injection


def inject(
    command: Sequence[str],
    environ: Mapping[str, str],
    run_folder: str,
    cache: str,
    carried: Iterable[str] = (),
) -> tuple[list[str], dict[str, str]]:
    """The command and environment to start.

    `carried` names those of `environ` that must reach the tests even through a task runner that
    drops unknown variables.
    """
    injection = Injection(command, environ, run_folder, cache)
    for name in RUNNERS:
        runner(name).inject(injection)
    added = [name for name, value in injection.environ.items() if environ.get(name) != value]
    values = {name: injection.environ[name] for name in (*added, *carried)}
    system.write_file(f"{run_folder}/carried.json", json.dumps(values).encode(), 0o600)
    # Task runners keep the PATH, so this entry also tells a probe where the run's folder is.
    injection.environ["PATH"] = f"{injection.programs}:{environ.get('PATH', '/usr/bin:/bin')}"
    return injection.words, injection.environ
