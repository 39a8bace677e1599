"""The line with which an agent is told to repeat a command that it typed."""

import pytest

from heal_check.install.typed import spelling

VITEST = ["node_modules/.bin/vitest", "run", "a b"]


def script(manager, name, body):
    return {
        "npm_execpath": manager,
        "npm_config_user_agent": f"{manager}/1.0 node/v20",
        "npm_lifecycle_event": name,
        "npm_lifecycle_script": body,
    }


@pytest.mark.parametrize(
    ("words", "environ", "line"),
    [
        (["pytest", "-q"], {}, "pytest -q"),
        (["/p/.venv/bin/pytest", "-q"], {"UV_RUN_RECURSION_DEPTH": "1"}, "uv run pytest -q"),
        (VITEST, script("npm", "test", "vitest run"), "npm test -- 'a b'"),
        (VITEST, script("pnpm", "unit", "vitest run"), "pnpm run unit 'a b'"),
        (["bun", "test"], script("bun", "test", "bun test"), "bun run test"),
        (VITEST, script("npm", "npx", "vitest"), "npx vitest run 'a b'"),
        (VITEST, script("npm", "test", "vitest run && tsc"), "node_modules/.bin/vitest run 'a b'"),
        (VITEST, script("npm", "test", "sh t.sh"), "node_modules/.bin/vitest run 'a b'"),
    ],
)
def test_it_goes_through_the_launcher_that_was_typed(words, environ, line):
    assert spelling.to_repeat(words, environ) == line


def test_a_workspace_script_is_repeated_in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environ = script("pnpm", "test", "vitest run") | {"INIT_CWD": str(tmp_path.parent)}
    assert spelling.to_repeat(VITEST[:2], environ) == f"cd {tmp_path} && pnpm test"
