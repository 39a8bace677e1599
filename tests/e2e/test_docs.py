"""The manual matches the product, and its examples run."""

import json
import re
import sys

import pytest
import yaml

import heal_check
from heal_check.cli import COMMANDS
from heal_check.config import keys, schema
from support import BIN, ROOT
from support.codes import FAILED, OK

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SKIP = "sed -i 's/^def test_expired/import pytest\\n@pytest.mark.skip\\n&/' tests/test_login.py"


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(language):
    return [
        block
        for path in PAGES
        for block in re.findall(rf"(?s)```{language}\n(.*?)```", path.read_text())
    ]


def play(repo, manual):
    """Run the commands of a page's console blocks. Each line that is shown must be printed."""
    for block in re.findall(r"(?s)```console\n(.*?)```", manual.read_text()):
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = step.splitlines()
            printed = repo.sh(f"exec 2>&1; {command}", code=None).stdout
            pieces = [".*".join(map(re.escape, line.strip().split("..."))) for line in shown]
            assert re.search("(?s:.*)".join(pieces), printed), f"$ {step}\nprinted:\n{printed}"


def test_the_demo_plays_its_stories(empty):
    shown = empty.run(sys.executable, ROOT / "scripts/demo.py", code=OK).stdout
    assert "Every story ended as told" in shown


def test_the_walkthrough_runs_as_written(empty):
    play(empty, ROOT / "docs/walkthrough.md")


def test_the_readme_works_from_a_wheel_and_shows_real_output(repo, tmp_path):
    repo.run("uv", "build", "-q", "--wheel", "-o", tmp_path / "dist", ROOT, code=OK)
    wheel = next((tmp_path / "dist").glob("*.whl"))
    tools = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    repo.run("uv", "tool", "install", "--python", sys.executable, wheel, env=tools, code=OK)
    repo.env["PATH"] = f"{tmp_path}/bin:{repo.env['PATH']}"
    repo.edit_app(returns=401)
    _, init, run = blocks("sh")[0].splitlines()
    repo.sh(init)
    repo.commit()
    assert str(BIN) not in repo.read(".heal/heal")
    repo.edit_app(returns=200)
    repo.sh(run.replace("pytest", "pytest -q"), code=FAILED)
    play(repo, ROOT / "README.md")


@pytest.mark.parametrize("block", blocks("toml"), ids=lambda block: block.split("\n")[0])
def test_config_examples_are_valid(repo, block):
    repo.write("heal.toml", block)
    repo.heal("status")


def test_the_starter_config_states_the_defaults(empty):
    empty.heal("init")
    settings = re.findall(
        r"(?m)^# (\w+ = .*)", empty.read("heal.toml").partition("# If the tests")[0]
    )
    assert len(settings) > 3
    assert schema.parse(("heal.toml", "\n".join(settings).encode())) == schema.Config()


@pytest.mark.parametrize("block", [block for block in blocks("yaml") if "repos:" in block], ids=len)
def test_the_hook_examples_are_valid(repo, block):
    repo.write("example.yaml", block)
    repo.run(
        "pre-commit", "validate-config", "example.yaml", ROOT / ".pre-commit-config.yaml", code=OK
    )


def test_commands_and_flags_are_documented_in_both_directions(empty):
    rows = dict(re.findall(r"(?m)^\| `heal ([\w-]+)(.*?)` \|", page("commands.md")))
    assert rows.keys() == COMMANDS.keys()
    for command in rows.keys() - {"agent-hook"}:
        flags = set(
            re.findall(r"--[a-z-]+", empty.heal(command, "--help").stdout.partition("options:")[2])
        )
        assert flags - {"--help", "--json"} == set(re.findall(r"--[a-z-]+", rows[command])), command


def test_settings_hooks_rules_and_api_names_are_documented():
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", page("config.md"))) == keys.KEYS.keys()
    hooks = {hook["id"] for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    assert set(re.findall(r"(?m)^\| `(heal-[\w-]+)` \|", page("install.md"))) == hooks
    assert set(re.findall(r"(?m)^\| `(\w+)", page("api.md"))) == set(heal_check.__all__)
    for known, name in (
        (keys.DATABASE_KEYS, "databases.md"),
        (keys.TICKET_KEYS, "quarantine.md"),
        (keys.LEDGER_KEYS, "team-ledger.md"),
    ):
        assert [
            key for key in known if f"`{key}" not in page(name) and f"{key} =" not in page(name)
        ] == []


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for path in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / (name or path.name)
            assert target.exists(), (path.name, name)
            assert not anchor or anchor in anchors(target), (path.name, name, anchor)


def test_the_github_action_and_the_gitlab_job_refuse_a_skip(repo, tmp_path):
    base = repo.git("rev-parse", "HEAD").stdout.strip()
    repo.sh(f"git checkout -qb feature; {SKIP}; git commit -qam skip")
    (step,) = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    given = dict.fromkeys(step["env"], "") | {
        "HEAL_COMMAND": "check",
        "HEAL_PYTHON": sys.executable,
        "HEAL_SARIF": "../out.sarif",
    }
    given |= {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_NAME": "push",
        "HEAL_BASE": "0" * 40,
    }
    assert "::error file=tests/test_login.py" in repo.sh(step["run"], env=given, code=FAILED).stdout
    assert json.loads(repo.read("../out.sarif"))["runs"][0]["results"]
    jobs = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_text())
    repo.sh(
        jobs["heal-check"]["script"][-1], env={"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}, code=FAILED
    )
    assert "fails-clean" in repo.sh(jobs["heal-recheck"]["script"][-1]).stdout
