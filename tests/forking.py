"""Running the real command in a process that is forked with its imports done, which saves over a second."""

import os
import sys
from multiprocessing import get_context
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory


def _command(arguments, cwd, environment, folder):
    from cellconsole.cli.main import main

    for number, name in enumerate((os.devnull, f"{folder}/out", f"{folder}/err")):
        os.dup2(os.open(name, os.O_RDWR | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["cellconsole", *arguments]
    main()


def forked(arguments, cwd=None, check=False):
    context = get_context("forkserver")
    context.set_forkserver_preload(["tests.forking", "tests.preloaded"])
    with TemporaryDirectory() as folder:
        process = context.Process(
            target=_command, args=(arguments, cwd or Path.cwd(), dict(os.environ), folder)
        )
        process.start()
        try:
            process.join(300)
        finally:
            process.kill()
        done = CompletedProcess(
            arguments, process.exitcode, *(Path(folder, name).read_text() for name in ("out", "err"))
        )
    assert not (check and done.returncode), done
    return done
