"""The script through which hooks find heal."""

import subprocess
import sys

import pytest

from heal_check.install import locating


@pytest.mark.parametrize("has_python", [True, False])
def test_a_heal_whose_python_is_gone_counts_as_missing(tmp_path, monkeypatch, has_python):
    python = tmp_path / "python"
    python.symlink_to("/bin/sh" if has_python else tmp_path / "gone")
    heal = tmp_path / "heal"
    heal.write_text(f"#!{python}\necho refused; exit 1\n")
    heal.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))

    ran = subprocess.run(
        ["/bin/sh", "-c", locating.launcher()],
        env={"PATH": str(tmp_path / "empty")},
        capture_output=True,
        text=True,
        check=False,
    )
    if has_python:
        assert (ran.returncode, ran.stdout) == (1, "refused\n")
    else:
        assert ran.returncode == 0
        assert "not installed here" in ran.stderr
