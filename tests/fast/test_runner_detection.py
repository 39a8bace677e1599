"""Where a runner is started for a test that the log has never seen."""

import pytest

from heal_check import runners


@pytest.mark.parametrize(
    ("files", "folder"),
    [
        ({}, ""),
        ({"pyproject.toml": "[project]", "backend/pyproject.toml": "[project]"}, "backend"),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "backend/pyproject.toml": ""}, ""),
        ({"pytest.ini": "", "backend/setup.cfg": "[tool:pytest]"}, "backend"),
        ({"backend/setup.cfg": "[flake8]"}, ""),
    ],
)
def test_pytest_starts_in_the_project_that_holds_the_test(tmp_path, files, folder):
    (tmp_path / "backend/tests").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    found = runners.runner("pytest").detect(str(tmp_path), "backend/tests/test_a.py")
    assert found.cwd == str(tmp_path / folder)
