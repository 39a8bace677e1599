"""What every runner in the registry must do."""

import os
import re
import subprocess

import pytest

from heal_check.runners import RUNNERS, commands, injection, runner, serving
from support.repo import ROOT

pytestmark = pytest.mark.parametrize("name", RUNNERS)


def example(name):
    """Two tests of one file, and that file."""
    file = f"shop/cart_test{RUNNERS[name].suffixes[0]}"
    return [f"{file}::Cart::adds", f"{file}::Cart::empties"], file


def test_each_of_its_programs_is_recognised_behind_a_launcher(name):
    for program in RUNNERS[name].programs:
        words = ["timeout", "5", f"/opt/bin/{program[0]}", *program[1:]]
        known = commands.recognise(words)
        assert (known.runner, known.launcher) == (name, words)
        assert commands.runs_tests(words)
        assert not commands.runs_tests([*words, "--help"])


def test_it_serves_its_files(name):
    assert name in serving(example(name)[1])
    assert name not in serving("notes.txt")


def test_its_detail_and_report_options_are_known_options(name):
    flags = runner(name).flags
    assert {option.partition("=")[0] for option in flags.detail} <= flags.meaning.keys()
    assert {option.partition("=")[0] for option in flags.reports} <= flags.meaning.keys()
    assert set(flags.aliases.values()) <= flags.detail


def test_selecting_tests_does_not_change_the_state(name):
    tests, file = example(name)
    for chosen in (tests[:1], tests, [file]):
        words = runner(name).select(chosen, [file] * len(chosen))
        arguments = commands.split(runner(name).flags, words)
        assert (arguments.options, arguments.idle) == ([], False)


def test_thousands_of_tests_fit_on_a_command_line(name):
    file = example(name)[1]
    tests = [f"{file}::Cart::a_long_name_of_a_test_{number}" for number in range(5000)]
    assert len(" ".join(runner(name).select(tests, [file] * len(tests)))) < 30_000


def test_a_command_for_a_person_names_the_tests_and_keeps_the_options(name):
    tests, file = example(name)
    words = runner(name).in_order(tests, [file, file], ["--own=1"])
    assert re.search("adds.*empties", " ".join(words))
    assert "--own=1" in words
    assert runner(name).pinned(["--own=1"], "no seed here", file) == ["--own=1"]


def test_it_detects_a_command_that_is_recognised_as_its_own(name, tmp_path):
    file = example(name)[1]
    (tmp_path / "shop").mkdir()
    (tmp_path / file).write_text("")
    found = runner(name).detect(str(tmp_path), file)
    assert found is None or commands.recognise(found.launcher).runner == name


def test_with_the_probes_in_place_its_program_still_does_other_things(name, tmp_path):
    program = tmp_path / "tools" / RUNNERS[name].programs[0][0]
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "real $1"\n')
    program.chmod(0o755)
    (tmp_path / "run").mkdir()
    environ = {"PATH": f"{program.parent}:{os.defpath}"}
    command = [program.name, "version"]
    words, env = injection.inject(command, environ, f"{tmp_path}/run", f"{tmp_path}/cache")
    assert subprocess.check_output(words, env=env, timeout=20) == b"real version\n"


def test_a_list_that_the_command_sets_with_env_keeps_the_probe(name, tmp_path):
    _, usual = injection.inject(["true"], {}, str(tmp_path), f"{tmp_path}/cache")
    lists = [variable for variable in ("PYTHONPATH", "NODE_OPTIONS") if variable in usual]
    command = ["env", *(f"{variable}=own" for variable in lists), *RUNNERS[name].programs[0], "A=1"]
    words, _ = injection.inject(command, {}, str(tmp_path), f"{tmp_path}/cache")
    assert [re.split("[ :]", word, maxsplit=1) for word in words[1:3]] == [
        [f"{variable}=own", usual[variable]] for variable in lists
    ]
    assert words[3:] == command[3:]


def test_the_manual_has_a_row_for_it(name):
    rows = re.findall(r"(?m)^\| ([^|]*)", (ROOT / "docs/runners.md").read_text())
    assert any(f"`{' '.join(RUNNERS[name].programs[0])}`" in row for row in rows)
