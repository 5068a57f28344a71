"""A `bishengir-compile` that behaves as the kernel's MODE says. Its messages have the form of version 1.2.0's."""

import json
import os
import pathlib
import subprocess
import sys
import time

if sys.argv[1].startswith("--"):
    print("bishengir-compile 9.9.9\n  --mlir-disable-threading")
    sys.exit()

mode, block, place = json.loads(pathlib.Path(sys.argv[1]).read_text())
pids = [os.getpid(), os.getppid()]
if mode == "hangs":
    pids.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid)
with open(os.environ["FAKE_LOG"], "a") as log:
    print(json.dumps({"block": block, "pids": pids, "environment": dict(os.environ)}), file=log)

print("[ERROR] Cannot find hivmc under $PATH", flush=True)
if mode == "hangs":
    time.sleep(600)
if mode == "waits":
    while not os.path.exists(os.environ["FAKE_LOG"] + ".go"):
        time.sleep(0.01)
if mode == "crashes" or (mode == "races" and "--mlir-disable-threading" not in sys.argv):
    print("LLVM ERROR: out of luck\nStack dump:\n0. Program arguments", flush=True)
    os.abort()
if mode == "babbles":
    print("all is well")
    sys.exit()
if block > 64:
    sys.exit(f"{place}: error: ub overflow, requires {block * 24576} bits while 1572864 bits available!")
sys.exit(f"{place}: error: External hivmc run fails, returning module before running external compiler")
