"""Building and starting the peers that rest on other people's code: libmodbus, socat and simavr."""

import subprocess
from pathlib import Path

from tests.cell.orders import HERE
from tests.cell.rig import DEVICES
from tests.cell.structured_text import to_c
from tests.support import missing, need, until

REFERENCE = (DEVICES / "reference" / "handshake.st").read_text("utf-8")


def installed(path, package):
    return Path(path) if Path(path).exists() else missing(package)


def build(*command, cwd):
    done = subprocess.run([need(command[0]), *command[1:]], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def build_plc(folder, program=REFERENCE):
    installed("/usr/include/modbus/modbus.h", "libmodbus-dev")
    (folder / "handshake.inc").write_text(to_c(program))
    build("gcc", "-Wall", "-Werror", "-I.", HERE / "peers" / "plc.c", "-lmodbus", "-o", "plc", cwd=folder)
    return folder / "plc"


def start(rig, *command, **options):
    """A process that ends with the rig."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    process = rig.enter_context(subprocess.Popen(list(map(str, command)), **pipes | options))
    rig.callback(process.kill)
    return process


def serve_plc(rig, program, link="tcp", base=0, clock=0):
    """Gives the process, and the keys by which a cell file reaches it."""
    ends = [rig.folder / "ours", rig.folder / "theirs"] if link == "rtu" else []
    if ends and not ends[0].exists():
        start(rig, need("socat"), *(f"pty,raw,echo=0,link={end}" for end in ends))
        until(lambda: all(end.exists() for end in ends))
    plc = start(rig, program, rig.folder / "journal", base, clock, *ends[1:])
    port = int(plc.stdout.readline())
    return plc, {"port": str(ends[0])} if ends else {"host": "127.0.0.1", "port": port}
