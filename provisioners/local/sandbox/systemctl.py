"""A node's `systemctl`. The agent is its service manager, and starts again any service that ends."""

import os
import signal
import sys
import time
from pathlib import Path

from ..fakegpu.hardware import RELOADED
from .gpu import SYS_CLASS


def systemctl() -> int:
    verb, *units = (word for word in sys.argv[1:] if not word.startswith("-"))
    if verb == "daemon-reload":
        Path(SYS_CLASS, RELOADED).write_text(str(time.clock_gettime(time.CLOCK_BOOTTIME)))
        return 0
    pid_file = Path(f"/run/{units[0]}.pid")
    if not pid_file.exists():
        return 3
    if verb == "restart":
        before = pid_file.read_text()
        os.kill(int(before), signal.SIGTERM)
        while pid_file.read_text() in (before, ""):
            time.sleep(0.05)
        time.sleep(1.5)  # systemd would wait for it to be ready
    return 0
