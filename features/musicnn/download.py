"""Downloading one wheel from the user's package index. pip does it, as it knows their mirrors, proxies and logins."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ...errors import GenredError
from .uv_settings import pip_variables

# Without --only-binary, pip would run the build script of a source archive.
_OPTIONS = ("--no-deps", "--only-binary=:all:", "--no-input", "--no-cache-dir", "--retries=1")
# pip's own words are never shown: they run to many lines, and an index's address can hold a token.
_CAUSES = {
    b"No module named pip": "pip is not installed here",
    b"DO NOT MATCH THE HASHES": "the package index sent a damaged or different file",
    b"CERTIFICATE_VERIFY_FAILED": "the package index's certificate is not trusted",
    b"No space left": "the folder for temporary files is full",
    b"connection broken": "the package index cannot be reached",
    b"No matching distribution": "no package index offers them",
}


def download_wheel(requirement: str, sha256: str, seconds: float) -> bytes:
    """Raises TimeoutError after `seconds` of wall-clock time. However it ends, no process or file is left."""
    with tempfile.TemporaryDirectory(prefix="genred-") as name:
        folder = Path(name)
        (pinned := folder / "requirements.txt").write_text(f"{requirement} --hash=sha256:{sha256}\n")
        code = _run_pip(["download", *_OPTIONS, "--requirement", str(pinned), "--dest", name], folder, seconds)
        if code == 0 and (wheel := next(folder.glob("*.whl"), None)):
            return wheel.read_bytes()
        log = (folder / "log").read_bytes()
    raise GenredError(next((cause for words, cause in _CAUSES.items() if words in log), "pip's download failed"))


def _run_pip(arguments: list[str], folder: Path, seconds: float) -> int:
    command = [sys.executable, "-P", str(Path(__file__).with_name("pip_process.py")), *arguments]
    fixed = {"TMPDIR": str(folder), "PIP_REQUIRE_VIRTUALENV": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    env = {**pip_variables(), **os.environ, **fixed}
    # The pipe closes when pip ends. Popen.wait with a timeout can be left holding its lock by a signal, and then hang.
    ended, held = multiprocessing.Pipe(duplex=False)
    with (
        ended,
        held,
        (folder / "log").open("wb") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env, process_group=0, pass_fds=[held.fileno()]
        ) as pip,
    ):
        try:
            held.close()
            if not ended.poll(seconds):
                raise TimeoutError
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pip.pid, signal.SIGKILL)  # the group, since pip may have started a keyring
        return pip.wait()
