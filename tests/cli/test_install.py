"""Installed as users do, and run outside the checkout. `make install-check` does so in clean environments."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import need

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SOURCES = ("cellconsole", "devices", "protocols", "pyproject.toml", "README.md")
# A Python for a clean environment, which fetches every dependency. Without one, these tests lend their own.
CLEAN = os.environ.get("INSTALL_WITH")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", source)  # The sdist, and from that the wheel.
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    git = [need("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Add all"]):
        run(*git, *step)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_it_installs_and_runs_the_demo(tmp_path, package):
    (source := tmp_path / "source").mkdir()
    for name in SOURCES:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, source / name)
    target, env = tmp_path / "installed", dict(os.environ)
    if CLEAN:
        run(CLEAN, "-m", "venv", target)
        run(target / "bin/pip", "install", package(source))
    else:
        lean = ["--no-deps", "--no-compile", "--no-build-isolation", "--no-index", "--target", target]
        run(sys.executable, "-m", "pip", "install", *lean, package(source))
        env["PYTHONPATH"] = str(target)
    shutil.rmtree(source)

    (installed,) = target.rglob("cellconsole/__init__.py")
    for folder, inside in (("cellconsole", ""), ("devices", "devices"), ("protocols", "protocols")):
        ours = (each for each in (ROOT / folder).rglob("*.*") if each.suffix != ".pyc")
        assert [
            f for f in ours if not (installed.parent / inside / f.relative_to(ROOT / folder)).exists()
        ] == []
    assert not (installed.parents[1] / "devices").exists()

    def command(*arguments, **settings):
        return run(target / "bin/cellconsole", *arguments, cwd=tmp_path, env=env | settings)

    assert "candidate succeeds in more pairs than incumbent" in command("demo", "--seed", "1")
    assert command("--version").startswith("cellconsole ")
    completing = {
        "_CELLCONSOLE_COMPLETE": "complete_bash",
        "COMP_WORDS": "cellconsole sim",
        "COMP_CWORD": "1",
    }
    assert command(**completing).split() == ["simulate", "sim-cell"]
