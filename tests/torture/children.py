"""Running a function in a process of its own, for what must not touch the caller: limits, mounts, memory."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]


def in_child(function, *arguments, prefix=(), patience=600):
    """The arguments and the result travel as JSON, and a path as text."""
    call = json.dumps([function.__module__, function.__name__, arguments], default=str)
    command = [*prefix, sys.executable, "-m", "tests.torture.children", call]
    # Devices are locked in the temporary folder. A pty that one child unplugs may at once become another's.
    with TemporaryDirectory() as own:
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"TMPDIR": own}, timeout=patience, **streams
        )
    assert done.returncode == 0, f"{function.__name__} ended with {done.returncode}:\n{done.stderr[-4000:]}"
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    module, name, given = json.loads(sys.argv[1])
    print(json.dumps(getattr(import_module(module), name)(*given)))
