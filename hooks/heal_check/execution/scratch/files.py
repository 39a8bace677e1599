"""File operations for a scratch folder. None of them follows a link out of it."""

import os
import shutil


def remove(path: str) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if os.path.islink(path) or not os.path.isdir(path):
        if os.path.lexists(path):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        # Tests, and Go's module cache, leave read-only folders behind.
        _make_writable(path)
        shutil.rmtree(path, ignore_errors=True)


def _make_writable(folder: str) -> None:
    try:
        os.chmod(folder, 0o700)
        inner = [entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return
    for path in inner:
        _make_writable(path)
