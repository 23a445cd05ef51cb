"""pip, in a process that does not outlive its parent, even a killed one. Its TMPDIR goes with it."""

import os
import runpy
import shutil
import signal
import threading


def _end_with_parent() -> None:
    os.read(0, 1)  # the parent holds this pipe open, and never writes
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
