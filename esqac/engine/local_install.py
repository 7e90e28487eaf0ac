"""Installing OpenSearch and its own Java from conda-forge."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from esqac.engine.local_folder import VERSIONS, Folder
from esqac.errors import EngineError
from esqac.progress import step

_ROOM = 1200 << 20


def install(folder: Folder) -> None:
    """Install beside the final place and then rename, so that no half install is ever run."""
    for leftover in (folder.programs, *folder.path.glob("staging-*")):
        shutil.rmtree(leftover, ignore_errors=True)
    cache = folder.path / "downloads"
    if not cache.exists() and (free := shutil.disk_usage(folder.path).free) < _ROOM:
        raise EngineError(
            f"The local engine needs {_ROOM >> 20:,} MB in {folder.path}, and {free >> 20:,} MB "
            "are free.\nMake room, or set ESQAC_ENGINE_HOME to a folder on another disk."
        )
    # Downloads keep the permissions of their archives, so nobody else may reach them.
    cache.mkdir(mode=0o700, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix="staging-", dir=folder.path))
    _download(folder, staging, cache)
    (staging / folder.opensearch.relative_to(folder.programs) / "plugins").mkdir(exist_ok=True)
    for path in (*staging.rglob("*"), staging):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    staging.rename(folder.programs)
    shutil.rmtree(cache, ignore_errors=True)


def _download(folder: Folder, staging: Path, cache: Path) -> None:
    program = Path(__file__).with_name("local_download.py")
    specs = [f"opensearch =={folder.version}", f"openjdk {VERSIONS[folder.version]}.*"]
    command = [sys.executable, "-P", str(program), *map(str, (staging, folder.programs, cache))]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as complaints,
        subprocess.Popen(
            command + specs, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaints
        ) as download,
    ):
        try:
            pieces = map(int, download.stdout or ())
            with step(f"Looking up OpenSearch {folder.version} on conda-forge"):
                total = next(pieces, 0)
            if total:
                title = f"Downloading the local engine, once ({total / 1e6:.0f} MB)"
                with step(title, total) as advance:
                    for piece in pieces:
                        advance(piece)
            failed = download.wait()
        finally:
            download.kill()
        if failed:
            complaints.seek(0)
            cause = " ".join(complaints.read().split())[-600:] or f"exit status {failed}"
            raise EngineError(
                f"Cannot install OpenSearch {folder.version} from conda-forge into {folder.path}: "
                f"{cause}\nCheck the network (HTTPS_PROXY and SSL_CERT_FILE are honoured) and run "
                "this again, or name a cluster with --url."
            )
