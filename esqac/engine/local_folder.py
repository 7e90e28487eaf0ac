"""Where the local engine lives, and whose it is.

OpenSearch refuses to run as root, so root runs it as `nobody`. That account owns `config`, `data`
and `scratch` only. Root writes nothing inside those, and runs nothing from them.
"""

import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from esqac.errors import EsqacError

VERSIONS = {"3.5.0": "25", "2.19.1": "21"}
"""Each OpenSearch version, the default first, with the Java that it runs on."""

_ROOTS_HOME = "/var/lib/esqac/engine"
_ELSEWHERE = "Set ESQAC_ENGINE_HOME to another folder, such as /opt/esqac-engine."


@dataclass(frozen=True)
class Folder:
    """The folder of one version of the engine."""

    path: Path
    version: str

    @property
    def programs(self) -> Path:
        """There only once it is complete."""
        return self.path / "programs"

    @property
    def opensearch(self) -> Path:
        return self.programs / "libexec" / "opensearch"

    @property
    def java(self) -> Path:
        return self.programs / "lib" / "jvm" / "bin" / "java"

    @property
    def log(self) -> Path:
        return self.path / "engine.log"

    @property
    def installed(self) -> bool:
        return os.access(self.java, os.X_OK) and (self.opensearch / "lib").is_dir()


def folder() -> Folder:
    """The folder that the environment chooses. It need not exist."""
    version = os.environ.get("ESQAC_ENGINE_VERSION") or next(iter(VERSIONS))
    if version not in VERSIONS:
        raise EsqacError(f"ESQAC_ENGINE_VERSION is {version!r}.\nChoose {' or '.join(VERSIONS)}.")
    home = os.environ.get("ESQAC_ENGINE_HOME") or _default_home()
    return Folder(Path(home).expanduser().resolve() / version, version)


def account() -> tuple[int, int] | None:
    """The user and group ids to run the engine under; None for the caller's own."""
    if not _is_root():
        return None
    import pwd

    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        return 65534, 65534
    return nobody.pw_uid, nobody.pw_gid


def create(folder: Folder) -> None:
    """Make the folder. For root, refuse one that the engine cannot reach or others can alter."""
    for path in reversed([folder.path, *folder.path.parents]):
        if not path.exists():
            path.mkdir(mode=0o755, exist_ok=True)
            if _is_root():
                path.chmod(0o755)
        if _is_root():
            _check_for_root(path, is_own=path == folder.path)


def renew(path: Path, files: dict[str, str]) -> None:
    """Replace the directory `path` by one that holds `files`, and hand it to the engine."""
    if path.exists():
        shutil.rmtree(path)
    path.mkdir(mode=0o700)
    for name, text in files.items():
        (path / name).write_text(text, encoding="utf-8")
        hand_over(path / name)
    hand_over(path)


def hand_over(path: Path) -> None:
    if ids := account():
        os.chown(path, *ids, follow_symlinks=False)


def _check_for_root(path: Path, is_own: bool) -> None:
    found = path.lstat()
    # In a sticky folder such as /tmp, others can add entries but not replace root's.
    is_open = found.st_mode & 0o022 and (is_own or not found.st_mode & stat.S_ISVTX)
    if found.st_uid != 0 or is_open:
        raise EsqacError(
            f"Other users can change {path}, so root will not keep the local engine there.\n"
            + _ELSEWHERE
        )
    if not found.st_mode & stat.S_IXOTH:
        raise EsqacError(
            f"The local engine cannot run as root, and the account nobody cannot enter {path}.\n"
            + _ELSEWHERE
        )


def _default_home() -> str | Path:
    if _is_root():
        return _ROOTS_HOME
    import platformdirs

    return platformdirs.user_data_path("esqac", appauthor=False) / "engine"


def _is_root() -> bool:
    return os.name == "posix" and os.geteuid() == 0
