"""The manual's read-only account, behind a real sshd on loopback. The account exists for that sshd alone."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import cellconsole
from cellconsole.sim.robot import INSTANT
from tests.support import library, missing, need, until
from tests.terminal import Terminal, floor

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs/how-to/watch-over-ssh.md").read_text()
WATCHER = 48_213


def as_root():
    if os.geteuid() == 0:
        return []
    allowed = shutil.which("sudo") and subprocess.run(["sudo", "-n", "true"]).returncode == 0
    return ["sudo", "-n"] if allowed else missing("sudo, for an sshd that can become another user,")


def for_everyone(path, home, *left_out):
    """The folder, or a copy if it lies in somebody's private one."""
    if all(each.stat().st_mode & 0o001 for each in (path, *path.parents)):
        return path
    skip = shutil.ignore_patterns("*.opt-?.pyc", "*.a", *left_out)
    return shutil.copytree(path, home / "copies" / path.name, ignore=skip, symlinks=True)


def install(home):
    prefix = for_everyone(Path(sys.base_prefix), home, "site-packages", "test", "idlelib", "include", "share")
    packages = for_everyone(Path(sysconfig.get_path("purelib")), home, "scipy*", "playwright", "mypy*")
    source = for_everyone(Path(cellconsole.__file__).parent, home).parent
    settings = f"LD_LIBRARY_PATH={prefix}/lib PYTHONPATH={source}:{packages}"
    python = f"{prefix}/bin/python{sysconfig.get_python_version()}"
    script = re.search(r"```bash\n(.*?)```", MANUAL, re.DOTALL)[1]
    for name, text in {
        "cellconsole": f'#!/bin/sh\n{settings} exec {python} -m cellconsole "$@"\n',
        "cellconsole-watcher": script.replace("=/srv", f"={home}/srv PATH={home}:$PATH"),
    }.items():
        (home / name).write_text(text)
        (home / name).chmod(0o755)


@contextmanager
def sshd(home):
    """Gives the ssh command for a key: `forced` is set up as in the manual, and `shell` may run anything."""
    root, server, wrapper = as_root(), need("sshd"), library("libnss_wrapper.so")
    for key in ("host", "forced", "shell"):
        subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", home / key], check=True)
    options = re.search(r"^restrict\S+", MANUAL, re.MULTILINE)[0].replace("/usr/local/bin", str(home))
    keys = f"{options} {(home / 'forced.pub').read_text()}{(home / 'shell.pub').read_text()}"
    (home / "authorized_keys").write_text(keys)
    (home / "passwd").write_text(
        Path("/etc/passwd").read_text() + f"watcher:x:{WATCHER}:{WATCHER}::/:/bin/sh\n"
    )
    (home / "group").write_text(Path("/etc/group").read_text() + f"watcher:x:{WATCHER}:\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (home / "known").write_text(f"[127.0.0.1]:{port} {(home / 'host.pub').read_text()}")
    (home / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/authorized_keys\n"
        "AllowUsers watcher\nPasswordAuthentication no\nStrictModes no\nPidFile none\n"
    )
    subprocess.run([*root, "mkdir", "-p", "/run/sshd"], check=True)
    accounts = [
        f"LD_PRELOAD={wrapper}",
        f"NSS_WRAPPER_PASSWD={home}/passwd",
        f"NSS_WRAPPER_GROUP={home}/group",
    ]
    client = [need("ssh"), "-F", "none", "-p", str(port), "-o", f"UserKnownHostsFile={home}/known", "-o"]
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(
            [*root, "env", *accounts, server, "-De", "-f", home / "config"], stderr=log
        ) as process,
    ):
        try:
            until(lambda: "listening" in (home / "log").read_text())
            yield lambda key: [*client, "IdentitiesOnly=yes", "-i", home / key, "watcher@127.0.0.1"]
        finally:
            process.terminate()


@pytest.fixture
def home():
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def test_another_user_follows_a_session_while_it_runs_once_it_is_killed_and_after_it_ends(home):
    def remote(command, key="forced"):
        return subprocess.run([*ssh(key), command], capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def trial(console):
        cell.step(console, "reset", "r")
        cell.step(console, "start", " ")
        cell.step(console, "score", "s")

    install(home)
    with (
        sshd(home) as ssh,
        floor(home / "srv/cellconsole/sessions", INSTANT, trials_per_task_per_condition=1) as cell,
        cell.console() as console,
    ):
        console.see("Stand clear")
        with Terminal(ssh("forced")) as watch:
            watch.see("Console running")
            trial(console)
            watch.see("1 of ≤2 trials")
            seen = json.loads(remote("status --json").stdout)
            assert (seen["trials_done"], seen["decision"], seen["console"]) == (1, "continue", "running")

            assert remote("id -u", "shell").stdout == f"{WATCHER}\n"
            assert "Permission denied" in remote(f"cat {cell.folder.secret}", "shell").stderr
            unblinded = remote(f"{home}/cellconsole unblind {cell.folder.path} --by me --reason r", "shell")
            assert (unblinded.returncode, "owner's account" in unblinded.stderr) == (1, True)
            assert remote("status; id").returncode == 2

            cell.kill(console)
            waited = remote("status --wait")
            assert (waited.returncode, "THE CONSOLE HAS DIED" in waited.stdout) == (1, True)
            watch.see("THE CONSOLE HAS DIED")

            with cell.console() as resumed:
                resumed.see("is safe")
                cell.step(resumed, "confirm", "\r")
                trial(resumed)
                assert remote("status --wait").returncode == 0
                resumed.press("\x11")
                assert resumed.process.wait(60) == 0
            watch.see("Finished")
            assert "STOP: NO DIFFERENCE SHOWN" in remote("status").stdout
