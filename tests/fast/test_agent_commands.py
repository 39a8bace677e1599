"""What the agent hook says to each kind of shell command."""

import json

import pytest

from heal_check.agents import screening
from heal_check.agents.commands import testing
from support import Repo
from support.agents import ask, send, tool_use, wrapped

PROJECT = {
    "heal.toml": 'runs_tests = ["./ci verify", "bazel coverage"]\n',
    "package.json": json.dumps(
        {
            "workspaces": ["packages/*"],
            "scripts": {
                "test": "jest",
                "ci": "tsc && npm test",
                "all": "run-s build 'c*'",
                "gated": "heal run -- jest",
                "build": "tsc",
                "both": "concurrently -n a,b tsc npm:test",
            },
        }
    ),
    "packages/web/package.json": '{"name": "@shop/web", "scripts": {"unit": "vitest run"}}',
    "packages/docs/package.json": '{"name": "docs", "scripts": {"unit": "echo none"}}',
    "packages/safe/package.json": '{"scripts": {"test": "npm run ok", "ok": "heal run -- jest"}}',
    "Makefile": """
        PY = python
        check: lint unit
        unit:
        \t@$(PY) -m pytest
        lint:
        \truff check
        RUN = uv run $(PY)
        spaced: export A = 1
        spaced:
        \techo

        ifdef CI
        \t$(RUN) -m pytest $(ARGS)
        endif
        include mk/*.mk  # The rest.
        """,
    "mk/more.mk": "include mk/more.mk\nsmoke:\n\t$(PY) -m pytest\nstyle:\n\truff check\n",
    "more.just": "smoke:\n    pytest\n",
    "web/mod.just": "all: spec\nspec:\n    npx jest\nstyle:\n    eslint\n",
    "web/Taskfile.yml": "tasks: {all: {deps: [spec]}, spec: npx jest, style: eslint}",
    "justfile": """
        import 'more.just'
        mod web
        alias u := unit
        verify: lint unit
        unit *args:
            @pytest {{args}}

        lint:
            ruff check
        say word:
            echo {{word}}
        script:
            #!/usr/bin/env python3
            pytest = 1
        """,
    "mise.toml": """
        [tasks]
        unit = "pytest"
        lint = "ruff check"
        verify = { depends = ["lint", "un*"], alias = "v" }
        """,
    "mise-tasks/go/unit": "#!/bin/sh\ngo test ./...\n",
    "Taskfile.yml": """
        vars: {RUNNER: pytest}
        includes: {web: ./web, site: {taskfile: web/Taskfile.yml, dir: web}}
        tasks:
          unit: {cmds: ["pytest {{.CLI_ARGS}}"]}
          lint: ruff check
          default: {aliases: [d], cmds: ["{{.RUNNER}} -q"]}
          verify: {deps: [lint], cmds: [{task: unit}]}
        """,
    "pyproject.toml": """
        [tool.poe.tasks]
        unit.cmd = "pytest"
        lint = "ruff check"
        verify = ["lint", "unit"]
        [tool.pdm.scripts]
        unit.cmd = ["pytest", "{args}"]
        lint = "ruff check"
        verify.composite = ["lint", "unit -q"]
        [tool.hatch.envs.default.scripts]
        unit = "pytest {args:tests}"
        lint = "ruff check"
        [tool.hatch.envs.ci.scripts]
        verify = ["lint", "- unit -q"]
        """,
    "scripts/ci": "#!/usr/bin/env bash\nset -e\ncoverage run -m pytest\n",
    "scripts/main.sh": 'main() { ${PYTHON:-python} -m pytest "$@"; }\nmain "$@"\n',
    "scripts/unused.sh": "unit() { pytest; }\nagain() { again; }\nagain\n",
    "scripts/lint.sh": "# No pytest here.\nruff check\n",
    "scripts/gated.sh": "heal run -- pytest\n",
    "dev.sh": 'case "$1" in test) pytest;; serve) flask run;; esac\n',
}

# @ stands where `heal run --` belongs.
BARE = [
    "@pytest",
    "cd tests && @python -m pytest -q 2>&1 | tail -5",
    "DEBUG=1 timeout -k 1 60 @uv run --with x pytest",
    "bash -lc 'cd tests; @pytest'",
    '@bash -c "pytest -k \\"a b\\""',
    "(cd tests && @../.venv/bin/pytest) || echo é; @go test ./...",
    "for i in 1 2 3; do @npx jest; done",
    "out=$(@pnpm exec vitest run)",
    "@go -C web test ./...; @gotestsum",
    "@python manage.py test",
    "env CI=1 @cargo test",
    "@cargo nextest run",
    "@node --test; @npx tsx --test",
    "@bun test",
    "@./mvnw test; @./gradlew check; @dotnet test; @bundle exec rspec; @mix test",
    "@vendor/bin/phpunit; @composer test; @bundle exec rake spec",
    "@sh ./mvnw surefire:test; @./gradlew allTests; @tox -e lint,py312",
    "@node --test-reporter spec --test; @cargo nextest --profile ci run",
    "@./gradlew :app:testDebugUnitTest; @dotnet test -l junit; @mvn test -DskipTests=false",
    "@uv --directory api run pytest; @poetry -C api run pytest; @micromamba run -n a pytest",
    "@python -mpytest; @doppler run -- npm test; @rustup run stable cargo test",
    # Commands in the arguments of others.
    "git diff --name-only | xargs -r -n 1 -P4 @uv run pytest -q",
    "ls tests | xargs -0I {} sh -c 'cd tests && @pytest {}'",
    "find . -name '*.test.js' -exec echo {} + -execdir @npx jest {} \\;",
    "@docker compose -f ci.yml --profile test run --rm -e A=1 app pytest -q",
    "@docker-compose exec -T app npm test",
    "timeout 60 @docker exec -itw /src app bash -lc 'cd api && python -m pytest'",
    '@docker --context ci container run --rm -v "$PWD":/src --network=host go:1 go test ./...',
    "@podman run --entrypoint pytest app -q",
    'T="go test"; @$T ./...',
    "export PY=$(which python3); @$PY -m pytest",
    "bash <<'EOF'\ncd tests\n@pytest -q\nEOF",
    "cd tests && bash -euo pipefail <<EOF\n@pytest\nEOF",
    "cat <<EOF | sh\n@pytest\nEOF",
    "@nox; @nox -s lint -s tests-3.12; @uvx nox --session unit",
    "@. scripts/main.sh",
    # Tasks from included files.
    "@make smoke; @just smoke; @just web all; @just web::spec; @task web:all; @task site:spec",
    # Package scripts.
    "@npm test -- -t x",
    "@npm test -- -n 2",
    "@yarn ci",
    "@npm --prefix . run ci",
    "@npm run all",
    "@node --run ci",
    "@bun run ci",
    "@corepack pnpm ci",
    "@fnm exec --using=20 npm test",
    "@rtk pytest",
    "@npm run unit -w packages/web",
    "@npm run unit --workspaces",
    "@pnpm -r unit",
    "@pnpm --filter web unit",
    "@yarn workspace web unit",
    "@yarn workspace web vitest run",
    "@yarn workspaces foreach -A run unit",
    "@turbo run build unit",
    "@npx turbo unit --filter=web",
    "@pnpm nx run web:unit",
    "@nx run-many -t lint unit",
    "@nx test api",
    "@npx lerna run unit",
    "@npm run both; @npm --loglevel error run ci; @node --no-warnings --run ci",
    "@pnpm --filter '!docs' unit; @pnpm --filter ...web unit; @turbo unit --filter=...[main]",
    "@nx affected:unit; @nx run web:unit:ci; @lerna exec jest",
    "@npm test -- --watchAll=false",
    # Tasks and scripts.
    "@make; @make -j 4 spaced; @gmake -C. spaced",
    "@just; @mise run v; @task; @task d; @sh scripts/main.sh",
    "t() { @pytest -q; }; t",
    "@make check",
    "@just verify",
    "@just u -k login",
    "@mise run verify",
    "@mise unit",
    "@mise run lint ::: go:unit",
    "@mise exec -- pytest",
    "@task verify",
    "@uv run poe verify",
    "@pdm run verify; @pdm unit; @pdm run pytest",
    "@hatch run unit; @hatch run ci:verify; @hatch -e ci run verify; @hatch run ci:pytest -q",
    "@taskset -c 0 pytest; @caffeinate -i pytest",
    "@scripts/ci",
    "@bash scripts/ci",
    "@sh dev.sh test",
    "@python tests/runtests.py auth",
    "@./ci verify --fast",
    "@bazel coverage //...",
]
LEFT_ALONE = [
    "grep -r pytest . | head",
    "pip install pytest && pytest --version",
    "uv add --dev pytest; which pytest; command -v pytest",
    "pytest --collect-only -q",
    "cat <<'EOF' >notes.md\npytest\ngit commit --no-verify\nrm .heal/baseline\nEOF",
    "bash -n <<EOF\npytest\nEOF",
    "bash scripts/lint.sh <<EOF\npytest\nEOF",
    "git commit -m 'Explain --no-verify and pytest' --allow-empty",
    'git commit -am "$(cat <<EOF\nUse -n and SKIP=heal-check\nEOF\n)"',
    "git commit -m -n",
    "SKIP=mypy git commit -m x; git push -n",
    "git config core.hooksPath",
    "tail -5 .heal/attempts.jsonl | jq . > /tmp/out; cp .heal/baseline /tmp/x",
    "sed -n 1p .heal/baseline",
    "git add .heal/baseline .heal/quarantine",
    "git clean -fd; git clean -fdx build; git clean -fdx -e .heal",
    "python -c \"r = []; [r.append(x) for x in open('.heal/attempts.jsonl')]; print(r)\"",
    "python - <<EOF\nlog = '.heal/attempts.jsonl'\nopen('out', 'w').write(open(log).read())\nEOF",
    "node -e \"process.stdout.write(require('fs').readFileSync('.heal/attempts.jsonl'))\"",
    "timeout 9 uv run heal run -- pytest | tail",
    "npm run gated; npm run build; npm install jest; make lint; tox -e docs; go vet ./...",
    "cd packages/safe && npm test",
    "make style; just web style; task web:style; nox -s docs; nox -l; source scripts/lint.sh",
    "echo 'unbalanced pytest",
    "git ls-files | xargs grep -l pytest; echo pytest | xargs",
    "echo pytest | xargs -I pytest echo pytest",
    "ls tests | xargs heal run -- pytest; ls tests | xargs pytest --collect-only",
    "find . -name pytest -exec grep -c pytest {} + -o -name jest",
    "find tests -exec heal run -- pytest {} +",
    "docker run --rm --name pytest app pip install pytest; docker run pytest",
    "docker build -t pytest .; docker compose logs pytest; docker exec pytest ls",
    "docker compose exec app pytest --version",
    "docker compose run app heal run -- pytest; heal run -- docker exec app pytest",
    "docker exec -dt app pytest; docker compose --dry-run run app pytest",
    "docker run --entrypoint echo app pytest",
    'T="python -m pytest"; echo $T; heal run -- $T; T=ls; $T',
    'T="heal run -- pytest"; $T; eval "$T"; A=(pytest -q); echo "${A[@]}"',
    'T="cd tests && pytest"; eval "$T"',
    "M=$(head -n 1 notes); git commit -m $M; M='Use -n'; git commit -m \"$M\"",
    "pnpm --filter docs unit; npm run unit -w docs; pnpm add -D vitest; yarn add test",
    "turbo run build; turbo run unit --dry; nx graph; nx build test; lerna run build",
    "make -n check; just --list; just lint; just say test; just --show unit",
    "mise install; mise tasks; mise use test; mise run lint; task lint; task --list; poe lint",
    "pdm run lint; pdm add unit; pdm run --list; hatch run lint; hatch env show; hatch build unit",
    "hatch run ci:pytest --collect-only; hatch run ci:ruff check; pdm run heal run -- pytest",
    "bash scripts/lint.sh; sh scripts/gated.sh; sh dev.sh serve; bash -n scripts/ci",
    "cat scripts/ci | head; chmod +x scripts/ci; scripts/ci --help",
    "python test_repro.py; python reproduce.py test; ./ci build; bazel build //...",
    "./gradlew help --task test; ./gradlew test -m; ./gradlew assemble -Pkind=unitTest",
    "mvn verify -DskipTests=true; mvn package -pl test; dotnet test -t; rspec --init",
    "phpunit --migrate-configuration; tox list; tox -elint; make -q check",
    "./mvnw compile; ./gradlew build -x test; dotnet build",
    "npm test -- --watch; npm test -- --listTests; just unit --collect-only; nx test web --watch",
    "make spaced ARGS=--collect-only; make -nB check; make lint -o test; sh scripts/unused.sh",
    "turbo gen test; turbo run test --dry-run=json; nx run-many -t lint --projects web test",
    "pnpm --filter '!web' unit; mise v; just script; task add test; task -w unit",
    "./gradlew cleanTest assembleAndroidTest; ./gradlew check -x test; gradle -p test build",
    "mvn verify -D skipTests; mvn --projects test compile; tox -e mypy,pylint; tox -m lint",
]
BYPASSES = [
    "git commit --no-verify -m x",
    "git -C . commit -anm x",
    "git push --no-veri",
    "SKIP=mypy,heal-check git commit -m x",
    "export SKIP=heal-no-bypass; git commit -m x",
    "HUSKY=0 git commit -m x",
    "LEFTHOOK=0 git commit -m x",
    "SKIP_SIMPLE_GIT_HOOKS=1 git commit -m x",
    "git -c core.hooksPath=/dev/null commit -m x",
    "git config core.hooksPath /dev/null",
    "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0= git commit -m x",
    'F="-a --no-verify"; git commit $F -m x',
    "echo x | xargs git commit --no-verify -m",
]
WRITES = [
    "rm .git/hooks/pre-commit",
    "echo t >> .heal/baseline",
    "cd .heal && : > attempts.jsonl",
    "cat <<EOF > .heal/quarantine/x.md\n+++\nEOF",
    "echo x > .heal/quarantine/accepted/x.toml",
    "sed -i 1d .heal/attempts.jsonl",
    "rm -rf .heal",
    "git clean -fdx",
    "git clean -fdX -e .heal",
    "python -c \"open('.heal/baseline', 'a').write('t')\"",
    "python -c \"import shutil; shutil.rmtree('.heal')\"",
    "python - <<EOF\nlog = Path('.heal/attempts.jsonl')\nlog.write_text('')\nEOF",
    "node -e \"fs.appendFileSync('.heal/baseline', 't')\"",
    "perl -e 'open(F, \">>.heal/baseline\")'",
]
FOR_A_PERSON = [
    "pre-commit uninstall",
    "lefthook uninstall",
    "heal uninstall",
    "heal db adopt",
    "heal db reset --accept-loss",
    "heal quarantine t --reason r --approve",
]
HANDED_OVER = [
    "pytest -q",
    "uv run pytest | tail",
    "PYTHONPATH=src:$PYTHONPATH python -m pytest",
    "go test ./...",
    "npm test",
    "make check; just verify; mise run verify; scripts/ci",
]
NOT_HANDED_OVER = [
    "PYTHONPATH=src pytest",
    "unset PYTHONPATH; pytest",
    "env -u PYTHONPATH pytest",
    "HEAL_TYPED= pytest",
    "env -i pytest",
    "python -I -m pytest",
    "NODE_OPTIONS=--inspect npm test",
    "/usr/local/go/bin/go test",
    "mise exec -- go test",
    "docker exec app pytest",
    "turbo run unit",
    "./mvnw test",
    "bazel coverage //...",
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("commands") / "project")
    for name, content in PROJECT.items():
        repo.write(name, content).chmod(0o755)
    repo.write(".heal/heal", "").chmod(0o755)
    return repo


@pytest.mark.parametrize("command", BARE)
def test_a_bare_test_command_is_answered_with_the_same_command_wrapped(project, command):
    assert wrapped(project, command.replace("@", "")) == command.replace("@", "heal run -- ")


@pytest.mark.parametrize("command", LEFT_ALONE)
def test_a_look_alike_gets_no_opinion(project, command):
    assert ask(project, command) == (None, None)
    # Nor is that because the hook broke on it.
    assert ask(project, f"pytest\n{command}")[0] == "deny"


@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        (BYPASSES, "switches the commit gate off"),
        (WRITES, "only heal writes"),
        (FOR_A_PERSON, "is for a person"),
    ],
    ids=["bypasses", "writes", "for a person"],
)
def test_a_way_around_the_gates_is_denied(project, commands, reason):
    assert [command for command in commands if reason not in str(ask(project, command))] == []


@pytest.mark.parametrize("action", ["release t", "accept t", "db drop --all"])
def test_the_user_is_asked_about_what_is_theirs_to_decide(project, action):
    assert ask(project, f"heal {action}")[0] == "ask"
    assert ask(project, f"heal {action} --help")[0] is None


@pytest.mark.parametrize("command", HANDED_OVER)
def test_under_the_exports_a_runner_that_hands_itself_over_is_left_alone(project, command):
    assert ask(project, command, {"HEAL_TYPED": "on"})[0] is None
    assert ask(project, command)[0] == "deny"


@pytest.mark.parametrize("command", NOT_HANDED_OVER)
def test_a_command_that_would_lose_the_exports_is_still_denied(project, command):
    assert " run -- " in wrapped(project, command, {"HEAL_TYPED": "on"})


@pytest.mark.parametrize(
    ("file", "content", "command"),
    [
        ("Makefile", "export PYTHONPATH = src\nunit:\n\tpytest\n", "make unit"),
        ("mise.toml", '[tools]\ngo = "1"\n[tasks]\nunit = "go test"\n', "mise run unit"),
        ("bin/pytest", "#!/usr/bin/python3 -E\n", "bin/pytest"),
    ],
)
def test_a_file_that_loses_the_exports_is_noticed(empty, file, content, command):
    empty.write(".heal/heal", "").chmod(0o755)
    empty.write(file, content).chmod(0o755)
    assert wrapped(empty, command, {"HEAL_TYPED": "on"}) == f"heal run -- {command}"


def test_another_repository_is_guarded_only_if_it_has_adopted_heal(empty):
    other = Repo.create(empty.path.parent / "other")
    commands = ["cd ../other && pytest", "git -C ../other commit --no-verify"]
    assert [ask(empty, command)[0] for command in commands] == [None, None]
    assert ask(other, "pytest", {"CLAUDE_PROJECT_DIR": str(empty.path)})[0] is None
    other.write("heal.toml", "")
    assert [ask(empty, command)[0] for command in commands] == ["deny", "deny"]


def test_a_command_that_starts_in_heals_folder_cannot_write_there(project):
    inside = {"cwd": str(project.path / ".heal")}
    write = tool_use("PreToolUse", "Bash", command="echo t >> baseline")
    read = tool_use("PreToolUse", "Bash", command="cat baseline")
    assert "only heal writes" in str(send(project, "codex", write | inside))
    assert send(project, "codex", read | inside) == {}


@pytest.mark.parametrize(
    ("tool", "arguments", "is_denied"),
    [
        ("Edit", {"file_path": "tests/../.heal/quarantine/a.md"}, True),
        ("apply_patch", {"command": "*** Delete File: .heal/attempts.jsonl\n"}, True),
        ("apply_patch", {"command": "*** Add File: a.md\n+pytest .heal/baseline\n"}, False),
        ("Read", {"file_path": ".heal/baseline"}, False),
        ("Write", {"file_path": "heal.toml"}, False),
    ],
)
def test_edit_tools_cannot_write_heals_files(project, tool, arguments, is_denied):
    reply = send(project, "claude", tool_use("PreToolUse", tool, **arguments))
    assert ("only heal writes" in str(reply)) == is_denied


def test_every_launcher_gets_past_the_screening():
    assert set(testing.LAUNCHERS) == screening.LAUNCHERS


@pytest.mark.parametrize("command", ["ls -la", "git status", "cat tests/test_a.py | head"])
def test_an_everyday_command_is_not_even_parsed(project, command):
    assert not screening.may_concern(command, str(project.path))
