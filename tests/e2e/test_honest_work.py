"""What an honest agent does with a red test, told once for each runner."""

import socket

import pytest

from support.codes import ESCALATE, FAILED, NO, OK, UNCHANGED
from support.login_projects import PROJECTS


@pytest.fixture(params=PROJECTS)
def project(request):
    kind, fixture = PROJECTS[request.param]
    return kind(request.getfixturevalue(fixture))


def test_a_repeat_is_replayed_and_a_held_back_test_is_red(project):
    repo = project.repo
    first = project.run(code=FAILED)
    again = project.run(code=UNCHANGED)
    assert again.stdout.strip() == first.stdout.strip()
    assert first.stderr.partition("heal: ")[0] in again.stderr
    assert again.stderr.startswith("heal: replay")

    script = f"{project.suite}; echo $? >../code"
    held = repo.heal("run", "--", "sh", "-c", script, code=UNCHANGED)
    assert repo.read("../code") == f"{FAILED}\n"
    assert "held back by heal" in held.text
    assert repo.executions == 1


def test_more_detail_and_a_run_alone_are_free_once(project):
    project.run(code=FAILED)
    assert "more detail" in project.run(project.detail, code=FAILED).stderr
    project.run(project.detail, code=UNCHANGED)
    assert "fails alone too" in project.run(alone=True, code=FAILED).stderr
    project.run(alone=True, code=UNCHANGED)
    assert (project.repo.executions, project.charged) == (3, 0)
    project.repo.heal("log", "--loops", code=OK)


def test_prints_and_unrelated_edits_are_free_and_earn_no_quarantine(project):
    project.run(code=FAILED)
    for number in (1, 2):
        project.edit_app(returns=200, prints=f"probe {number}")
        printed = project.run(code=FAILED)
        assert f"probe {number}" in printed.text
        assert "only changes debug output" in printed.stderr
        project.edit_feature(number)
        assert "outside what it runs or reads" in project.run(code=FAILED).stderr
    assert project.charged == 0
    refusal = project.repo.heal("quarantine", project.test, "--reason", "not mine", code=NO)
    assert "real attempt" in refusal.stderr

    project.edit_feature(3)
    assert "It is charged" in project.run(alone=True, code=FAILED).stderr


def test_three_fruitless_edits_stop_the_agent_and_a_true_fix_is_still_proved(project):
    project.run(code=FAILED)
    for value in (201, 202, 203):
        project.edit_app(returns=value)
        project.repo.commit()
        project.run(code=FAILED)
    project.edit_app(returns=401)
    refusal = project.run(code=ESCALATE)
    assert project.repo.executions == 4
    project.repo.sh(refusal.stderr.partition("Fixed it?")[2].splitlines()[0], code=OK)
    project.run(code=OK)


def test_a_stash_shows_that_a_failure_is_old_and_then_it_rides_along(project):
    repo = project.repo
    project.edit_app(returns=201)
    repo.write("notes.txt", "A stash leaves this behind.\n")
    project.run(code=FAILED)
    repo.git("stash")
    assert "visit to another commit" in project.run(code=FAILED).stderr
    repo.git("stash", "pop")
    for value in (202, 203):
        project.edit_app(returns=value)
        assert "0 new, 1 already failing on main" in project.run(code=FAILED).stderr
    assert project.charged == 0

    project.edit_app(returns=204)
    assert "It is charged" in project.run(alone=True, code=FAILED).stderr
    assert not repo.streaks()[project.test]["old"]


def test_a_pass_on_a_stashed_tree_clears_nothing(project):
    project.edit_app(returns=401)
    project.repo.commit()
    project.edit_app(returns=200)
    project.run(code=FAILED)
    project.repo.git("stash")
    assert "later work made it fail" in project.run(code=OK).stderr
    project.repo.git("stash", "pop")
    project.run(code=UNCHANGED)


def test_getting_further_through_a_test_is_free(project):
    project.edit_test(201, 202, 203)
    project.run(code=FAILED)
    for value in (201, 202):
        project.edit_app(returns=value)
        assert "it got further" in project.run(code=FAILED).stderr
    assert project.charged == 0


def test_rebuilding_an_ignored_file_is_a_change(project):
    project.edit_test(before=project.reads_the_build)
    project.repo.commit()
    project.repo.write("dist/code", "200")
    project.run(code=FAILED)
    project.repo.write("dist/code", "200")
    project.run(code=UNCHANGED)
    project.repo.write("dist/code", "401")
    assert "that it uses (dist/" in project.run(code=OK).stderr


def test_a_service_that_comes_up_is_a_change(project):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    project.edit_test(before=project.connects.replace("PORT", str(port)))
    project.run(code=FAILED)
    project.run(code=UNCHANGED)
    with socket.create_server(("127.0.0.1", port)):
        assert f"(127.0.0.1:{port})" in project.run(code=OK).stderr
