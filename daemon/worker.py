"""An engine in a process of its own. It ends when the daemon does, since that closes its link."""

import os
import sys
from multiprocessing.connection import Connection

from .engine import Engine

if __name__ == "__main__":
    Engine(Connection(int(sys.argv[1]))).run()
    os._exit(0)  # sources' threads may be inside FFmpeg, where the interpreter's clean-up would trip
