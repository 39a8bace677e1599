"""Django's runner, `manage.py test`, which is built on unittest's."""

import os
import re
from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners.hosts import python
from heal_check.runners.kinds.unittest import Unittest
from heal_check.runners.protocol import Flags, Found, Runner, without


class Django(Unittest):
    flags = Flags(
        display="""-v= --verbosity= -b --buffer --no-color --force-color --timing --durations=
            --traceback --noinput --no-input -d --debug-sql""",
        selection="-k= --failfast --tag= --exclude-tag= -p= --pattern=",
        idle="-h --help --version",
        other="""--settings= --pythonpath= --testrunner= -t= --top-level-directory= --keepdb -r
            --reverse --debug-mode --pdb --no-faulthandler""",
        detail="-v=2 -v=3 --debug-sql",
        aliases={"--verbosity=2": "-v=2", "--verbosity=3": "-v=3", "-d": "--debug-sql"},
        bundled=True,
    )

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        """By folder, from which Django works out a module's name wherever manage.py is."""
        folders = [os.path.dirname(path) or "." for path in paths]
        words = [*dict.fromkeys(folders), *python.name_patterns(tests)]
        names = {os.path.basename(path) for path in paths}
        if len(names) == 1:
            words.append(f"--pattern={names.pop()}")
        return words

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        kept = without(self.flags, options, "--parallel --shuffle -r --reverse")
        return [*map(python.dotted, tests, paths), *kept]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        seed = re.search(r"shuffle seed: (\d+)", output)
        if seed is None:
            return list(options)
        return [*without(self.flags, options, "--shuffle"), f"--shuffle={seed[1]}"]

    def detect(self, root: str, place: str) -> Found | None:
        folder = python.django_folder(root, place)
        if folder is None:
            return None
        return Found([python.interpreter(root), "manage.py", "test", "--noinput"], folder)


RUNNER: Runner = Django()
