"""`cellconsole shadow`, on logs whose answers can be worked out by hand."""

import json
import resource
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellconsole.external.readers.actions import MAX_MB, read_actions
from cellconsole.external.shadow.divergence import diverge
from cellconsole.external.shadow.document import shadow_document
from cellconsole.external.shadow.inputs import find_log, read_limits
from cellconsole.pages.text import as_text
from cellconsole.results.unblinded import unblind
from cellconsole.util.errors import InputError
from tests.sessions import cli, new_session
from tests.support import until

pytestmark = pytest.mark.slow

# The executed wrist has a standard deviation of 1, and the grip of 0.5.
CLEAN = """\
episode,step,executed_wrist,proposed_wrist,executed_grip,proposed_grip
a,0,-1,-1,0,0
a,1,1,1.5,1,1
b,0,-1,-1,0,0.5
b,1,1,-2,1,1
b,2,1,,1,
"""


def analysed(folder, text, *flags, name="log.csv", horizon=None):
    (folder / name).write_text(text, "utf-8")
    log = read_actions(folder / name, horizon)
    return diverge(log, read_limits(None, flags, log.dimensions), 5)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_a_log_worked_by_hand(tmp_path):
    found = analysed(tmp_path, CLEAN, "Wrist=-1.5:1.5", "all=0:1")
    wrist, grip = found.dimensions
    assert (found.steps, found.missed, found.steps_outside) == (4, 1, 1)
    assert (wrist.mean_gap, wrist.mean_absolute_gap, wrist.largest_absolute_gap) == (-0.625, 0.875, 3)
    assert (wrist.spread, grip.spread, grip.limits, grip.steps_outside) == (1, 0.5, (0, 1), 0)
    assert (wrist.furthest_outside.row, wrist.furthest_outside.proposed) == (5, -2)
    assert [(e.mean_divergence, e.largest_divergence, e.missed) for e in found.episodes] == [
        (0.25, 0.5, 0),
        (2, 3, 1),
    ]
    assert [(m.episode, m.step, m.dimension) for m in found.worst] == [("b", 1, "wrist"), ("a", 1, "wrist")]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ","),
        "Shadow run\n\n" + CLEAN.replace("executed_", "Executed ").replace("\n", "\r\n\r\n"),
        CLEAN.replace("proposed_grip", "grip (proposed)").replace(",", "\t"),
    ],
)
def test_a_log_as_people_save_it(tmp_path, saved):
    found, clean = analysed(tmp_path, saved), analysed(tmp_path, CLEAN)
    assert (found.dimensions, found.episodes) == (clean.dimensions, clean.episodes)


def test_chunks_are_compared_as_far_as_both_go_and_checked_whole(tmp_path):
    text = lines(
        {"executed": [[0, 5], [2, 5]], "proposed": [[0, 5], [2, 6], [9, 5]]},
        {"executed": [[0, 5], [2, 5]], "proposed": [[0, None]]},
    )
    found = analysed(tmp_path, text, "0=0:3", name="log.jsonl")
    first, second = found.dimensions
    assert (first.largest_absolute_gap, first.furthest_outside.offset, first.steps_outside) == (0, 2, 1)
    assert (second.steps_not_finite, found.steps_outside) == (1, 2)
    assert (found.worst[0].dimension, found.worst[0].offset) == ("1", 1)
    assert analysed(tmp_path, text, "0=0:3", name="log.jsonl", horizon=2).dimensions[0].steps_outside == 0


@pytest.mark.parametrize(
    ("text", "flag", "says"),
    [
        (CLEAN.replace("1.5", "high"), "0:1", "row 3, has 'high'"),
        (CLEAN.replace("proposed_grip", "note"), "0:1", "proposed_grip"),
        ("policy,success\na,1\n", "0:1", "no columns of actions"),
        (lines({"executed": [1, 2], "proposed": [1]}), "0:1", "one action space"),
        (lines({"format": 2, "executed": [1], "proposed": [1]}), "0:1", "Upgrade"),
        (lines({"format": 1, "episode": "a", "missed": 4}), "0:1", "missed every step"),
        (CLEAN, "wirst=0:1", "Did you mean 'wrist'"),
        (CLEAN, "wrist=1:0", "lowest and then the highest"),
    ],
)
def test_bad_input_is_named(tmp_path, text, flag, says):
    with pytest.raises(InputError, match=says):
        analysed(tmp_path, text, flag, name="log.jsonl" if text[0] == "{" else "log.csv")


VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2)
)
ACTIONS = st.lists(st.floats(), min_size=2, max_size=2)


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.fixed_dictionaries({"executed": ACTIONS, "proposed": ACTIONS})
        | st.dictionaries(st.sampled_from(["executed", "proposed", "episode", "step", "missed"]), VALUES),
        max_size=4,
    )
)
def test_any_log_gives_a_result_or_a_message(tmp_path_factory, rows):
    try:
        found = analysed(tmp_path_factory.mktemp("fuzz"), lines(*rows), "all=-1:1", name="log.jsonl")
    except InputError:
        return
    json.dumps(asdict(found), allow_nan=False)
    assert "no evidence of success" in " ".join(as_text(shadow_document(found)))


def test_a_log_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "log.csv").open("wb") as file:
        file.truncate(MAX_MB * 10**6 + 1)
    done = cli("shadow", file.name, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30,) * 2))
    assert done.returncode == 2 and f"{MAX_MB} MB" in done.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning:openpi_client")
def test_the_routers_log_opens_only_once_the_session_is_unblinded(rig):
    session = new_session(rig.folder)
    rig.wire(rig.server("shadow", 900).url, sealed=session.folder.sealed)
    with rig.episode(1):
        client = rig.client()
        assert [rig.act(client, tick) for tick in (0, 2)] == [200, 202]
        log = session.folder.sealed / "shadow.jsonl"
        until(lambda: log.exists() and log.read_text().count("\n") == 2)
    for path in (session.folder.path, log):
        with pytest.raises(InputError, match="still blind"):
            find_log(path)
    unblind(session, "lead", "finished")
    found = json.loads(cli("shadow", session.folder.path, "--limit", "2=0:901", "--json").stdout)
    assert found["verdict"][0].startswith("SIMULATED")
    assert [(e["policy"], e["mean_divergence"], e["steps_outside"]) for e in found["episodes"]] == [
        ("quokka", 700, 1)
    ]


def test_a_session_of_one_policy_has_no_blind_to_keep(tmp_path):
    session = new_session(tmp_path, policies=["incumbent"])
    with pytest.raises(InputError, match=r"openpi\.shadow"):
        find_log(session.folder.path)
    (session.folder.sealed / "shadow.jsonl").touch()
    assert find_log(session.folder.path) == (session.folder.sealed / "shadow.jsonl", True)
