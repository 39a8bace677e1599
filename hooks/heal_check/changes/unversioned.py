"""What a test can depend on and no snapshot holds: ignored files, and services on this machine."""

import os

from heal_check import languages, runners, text
from heal_check.git.repo import Repo
from heal_check.home import DATA_FILES

NOT_THE_PROJECTS = frozenset((".git", ".heal", *languages.PACKAGE_FOLDERS, *runners.CACHES))
_BUILD_FOLDERS = ("dist", "build", "out", "lib", "bin")
_WRITTEN_BY_TOOLS = frozenset((*languages.CACHES, *runners.TOOL_BUILDS))
_MAX_SAMPLED = 200
_MAX_FILES = 2000
_MAX_HASHED = 8 << 20
_CONNECT_SECONDS = 0.25

Fingerprint = tuple[tuple[int, ...], str]
"""A path's status, and a digest of its content. While the status holds, it is not read again."""


def likely_inputs(repo: Repo) -> list[str]:
    """The ignored builds, generated code and SQLite files. A folder has a trailing slash."""
    listing = repo.ask(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    paths = (listing or "").split("\0")
    return [path for path in paths if is_the_projects(path) and _is_likely_input(repo.root, path)]


def _is_likely_input(root: str, path: str) -> bool:
    parts = path.rstrip("/").split("/")
    is_folder = path.endswith("/")
    if is_folder and parts[-1] in _BUILD_FOLDERS:
        return True
    if path.endswith(DATA_FILES):
        return True
    if any(part.startswith(".") or part in _WRITTEN_BY_TOOLS for part in parts):
        return False
    if is_folder:
        return _holds_code(f"{root}/{path}")
    return path.endswith(languages.SUFFIXES)


def _holds_code(folder: str) -> bool:
    """Going by its first files, since it may as well hold a large data set."""
    return any(file.endswith(languages.SUFFIXES) for file in _files_in(folder, _MAX_SAMPLED))


def _files_in(top: str, limit: int) -> list[str]:
    """The project's own files below a folder. A virtual environment has none."""
    found: list[str] = []
    for folder, subfolders, names in os.walk(top):
        if "pyvenv.cfg" in names:
            subfolders.clear()
            continue
        subfolders[:] = sorted(filter(is_the_projects, subfolders))
        found += [f"{folder}/{name}" for name in sorted(filter(is_the_projects, names))]
        if len(found) >= limit:
            break
    return found[:limit]


def is_the_projects(path: str) -> bool:
    return NOT_THE_PROJECTS.isdisjoint(path.split("/"))


def fingerprint(path: str) -> Fingerprint:
    """With a trailing slash, a folder counts with all that it holds. Without, by its listing."""
    return _status(path), _content(path)


def has_changed(path: str, earlier: Fingerprint) -> bool:
    return _status(path) != earlier[0] and _content(path) != earlier[1]


def _parts(path: str) -> list[str]:
    if path.endswith("/"):
        return sorted(_files_in(path, _MAX_FILES))
    # A SQLite file keeps its latest changes in a write-ahead log beside it.
    return [part for part in (path, f"{path}-wal") if os.path.exists(part)]


def _status(path: str) -> tuple[int, ...]:
    numbers: list[int] = []
    for part in _parts(path):
        try:
            status = os.stat(part)
        except OSError:
            continue
        numbers += [status.st_ino, status.st_size, status.st_ctime_ns]
    return tuple(numbers)


def _content(path: str) -> str:
    if not os.path.exists(path):
        return "absent"
    from hashlib import sha256  # Loading OpenSSL would slow the many runs that never get here.

    digest = sha256()
    try:
        if os.path.isdir(path) and not path.endswith("/"):
            return text.digest(*sorted(set(os.listdir(path)) - NOT_THE_PROJECTS))
        files = [part for part in _parts(path) if os.path.isfile(part)]
        if sum(map(os.path.getsize, files)) > _MAX_HASHED:
            return text.digest(_status(path))
        for part in files:
            with open(part, "rb") as file:
                content = file.read()
            if content or not part.endswith("-wal"):  # Any reader leaves an empty log behind.
                digest.update(os.fsencode(f"{part} {os.access(part, os.X_OK)}") + content)
    except OSError:
        return "unreadable"
    return digest.hexdigest()


def accepts(address: str) -> bool:
    """Try a socket's path or a loopback port that a test tried. Nothing else is ever tried."""
    import ipaddress
    import socket

    target: str | tuple[str, int] = address
    family = socket.AF_UNIX
    try:
        if not address.startswith("/"):
            host, _, port = address.rpartition(":")
            if host == "localhost":
                return accepts(f"127.0.0.1:{port}") or accepts(f"[::1]:{port}")
            number = ipaddress.ip_address(host.strip("[]"))
            if not number.is_loopback:
                return False
            target = (str(number), int(port))
            family = socket.AF_INET6 if number.version == 6 else socket.AF_INET
        with socket.socket(family) as connection:
            connection.settimeout(_CONNECT_SECONDS)
            return connection.connect_ex(target) == 0
    except (OSError, ValueError, OverflowError):
        return False
