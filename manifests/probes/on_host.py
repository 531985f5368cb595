"""Runs its arguments as a command of the node's own, from a privileged pod with hostPID."""

import ctypes
import os
import shutil
import sys
import time

CANNOT = 97

time.sleep(2)  # a runtime that is restarted while it starts this container loses track of it
if ctypes.CDLL(None).setns(os.open("/proc/1/ns/mnt", os.O_RDONLY), 0):
    print("cannot enter the node's mount namespace")
    sys.exit(CANNOT)
os.environ["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
program = shutil.which(sys.argv[1])
if not program:
    print(f"the node has no {sys.argv[1]}")
    sys.exit(CANNOT)
os.execv(program, sys.argv[1:])
