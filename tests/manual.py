"""Running the commands on a page of the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests import forking

DOCS = Path(__file__).parents[1] / "docs"
# A forked command has every import done, so this page shows that the installed one imports what it needs.
_IN_NEW_PYTHONS = "../README.md"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def run_page(page, folder):
    """What its sh blocks print, with no line breaks. What they leave running is ended."""
    commands = blocks(page, "sh")
    script = "\n".join(["trap 'kill $(jobs -p) 2>/dev/null || true' EXIT", *commands])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if forking.ADDRESS in os.environ and page != _IN_NEW_PYTHONS:
        path = f"{forking.BIN}{os.pathsep}{path}"
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())
