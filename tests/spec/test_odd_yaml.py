"""Escapes and anchors that YAML libraries stumble on."""

import pytest

from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.sessions import write_protocol


def test_an_escape_past_unicode_is_no_traceback(tmp_path):
    (tmp_path / "protocol.yaml").write_text('name: "\\U99999999"')
    with pytest.raises(InputError, match="not valid YAML"):
        load_plan(tmp_path / "protocol.yaml")


@pytest.mark.filterwarnings("error")
def test_an_anchor_may_be_used_again(tmp_path):
    path = write_protocol(tmp_path)
    path.write_text(path.read_text() + "alpha: &a 0.1\nmax_block_gap: &a 5\nblocks_per_visit: *a\n")
    assert load_plan(path).protocol.blocks_per_visit == 5


def test_an_emoji_escaped_as_json_does_it_is_read_and_half_of_one_refused(tmp_path):
    path = write_protocol(tmp_path, conditions=[{"part": "PART"}])
    text = path.read_text()
    path.write_text(text.replace("PART", "\\ud83d\\ude00"))
    assert load_plan(path).protocol.conditions == ({"part": "😀"},)
    path.write_text(text.replace("PART", "\\ud83d"))
    with pytest.raises(InputError, match="not valid YAML"):
        load_plan(path)
