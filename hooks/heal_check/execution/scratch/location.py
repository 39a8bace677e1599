"""Where a run's scratch folder is, and how it is found again after a kill.

It lies outside the repository, or tools that look upward would find the working tree. The run's
own folder has a link to it, and a later run collects the folders of runs that were killed.
"""

import os
import tempfile

from heal_check import paths
from heal_check.execution.scratch import files


def claim(root: str, run_folder: str) -> str:
    temporary = os.path.realpath(tempfile.gettempdir())
    if paths.is_inside(temporary, root):
        temporary = os.path.realpath("/tmp")
    top = f"{temporary}/{_name(run_folder)}"
    os.symlink(top, f"{run_folder}/scratch")  # First, so that no folder is ever without its link.
    os.mkdir(top, 0o700)
    return top


def give_back(run_folder: str) -> None:
    top = os.readlink(f"{run_folder}/scratch")
    if os.path.basename(top) == _name(run_folder):
        files.remove(top)
    os.unlink(f"{run_folder}/scratch")


def _name(run_folder: str) -> str:
    return f"heal-scratch-{os.path.basename(run_folder)}"
