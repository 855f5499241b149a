"""Finding the program that a command names."""

from pathlib import Path

import pytest

from cellconsole.cell.launch import Launch


@pytest.mark.parametrize(("program", "found"), [("./reset.sh", True), ("reset.sh", False), ("./sh", False)])
def test_a_program_in_the_current_folder_is_found_as_it_would_be_run(tmp_path, monkeypatch, program, found):
    (tmp_path / "reset.sh").touch(0o755)
    monkeypatch.chdir(tmp_path)
    assert Launch((program,), frozenset(), Path()).program_found() is found
