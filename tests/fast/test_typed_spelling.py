"""The line with which an agent is told to repeat a command that it typed."""

import json

import pytest

from heal_check.install.typed import hand_over, spelling

VITEST = ["node_modules/.bin/vitest", "run", "a b"]
SCRIPTS = {"test": "vitest run", "unit": "bun test", "ci": "vitest run && tsc", "sh": "sh t.sh"}


@pytest.fixture(autouse=True)
def in_a_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "package.json").write_text(json.dumps({"scripts": SCRIPTS}))


def script(manager, name):
    return {
        "npm_execpath": manager,
        "npm_config_user_agent": f"{manager}/1.0 node/v20",
        "npm_lifecycle_event": name,
    }


@pytest.mark.parametrize(
    ("words", "environ", "line"),
    [
        (["pytest", "-q"], {}, "pytest -q"),
        (["/p/.venv/bin/pytest", "-q"], {"UV_RUN_RECURSION_DEPTH": "1"}, "uv run pytest -q"),
        (VITEST, script("npm", "test"), "npm test -- 'a b'"),
        (["node_modules/vitest/vitest.mjs", "run", "a"], script("pnpm", "test"), "pnpm test a"),
        (["bun", "test"], script("bun", "unit"), "bun run unit"),
        (VITEST, {"NODE_RUN_SCRIPT_NAME": "test"}, "node --run test -- 'a b'"),
        (VITEST, script("npm", "npx"), "npx vitest run 'a b'"),
        (VITEST, script("npm", "ci"), "node_modules/.bin/vitest run 'a b'"),
        (VITEST, script("npm", "sh"), "node_modules/.bin/vitest run 'a b'"),
    ],
)
def test_it_goes_through_the_launcher_that_was_typed(words, environ, line):
    assert spelling.to_repeat(words, environ) == line


def test_a_workspace_script_is_repeated_in_its_own_folder(tmp_path):
    environ = script("pnpm", "test") | {"INIT_CWD": str(tmp_path.parent)}
    assert spelling.to_repeat(VITEST[:2], environ) == f"cd {tmp_path} && pnpm test"


@pytest.mark.parametrize(
    ("words", "command"),
    [
        (["pytest", "--heal-cause", "the clock", "-q"], ["pytest", "-q"]),
        (["pytest", "--heal-cause=the clock"], ["pytest"]),
        (["node", "--test", "--", "--heal-cause=the clock"], ["node", "--test"]),
    ],
)
def test_a_cause_is_taken_out_of_the_runners_arguments(words, command):
    assert hand_over.split_options(words, {}) == (["--cause=the clock"], command)
