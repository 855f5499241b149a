"""Reading a trace as robots really write one, thinning it, and taking a measurement from it."""

from datetime import UTC, datetime

import numpy as np
import pytest

from cellconsole.session import traces
from cellconsole.session.trace_values import trace_values
from cellconsole.session.traces import STRETCHES, DamagedTrace, read_trace
from cellconsole.spec.measurements import Measurement
from tests.evidence.attached import as_csv

START = datetime.fromtimestamp(1_800_000_000, UTC)


@pytest.fixture
def read(tmp_path):
    def written(content):
        (tmp_path / "trace.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_trace(tmp_path / "trace.csv")

    return written


@pytest.mark.parametrize(
    "content",
    [
        "time,force\n0.5,1.5\n1,-2\n",
        "\ufeffTime (s);force\r\n0,5;1,5\r\n1;-2",
        "t\tforce\n0.5\t1.5\n\n1\t-2\n".encode("utf-16"),
        "# rig 4, bay 2\n# time,force\n5.0e-01,1.5e+00\n# paused\n1,-2\n",
        ',"time_ms","force",phase\n0,500,1.5,"reach, slowly"\n1,1000,-2,grasp\n',
        "time,force,\ns,N,\n0.5,1.5,\n1,-2,\n",
        "%time,force\n1800000000500000000,1.5\n1800000001000000000,-2\n",
        "timestamp,force\n1800000000500,1.5\n1800000001000,-2\n",
        "timestamp,force\n2027-01-15T08:00:00.5Z,1.5\n2027-01-15T09:00:01+01:00,-2\n",
    ],
)
def test_every_spelling_gives_the_same_trace(read, content):
    trace = read(content)
    (force,) = trace.channels
    assert (force.name, force.values.tolist(), force.last, force.whole) == ("force", [1.5, -2], -2, True)
    assert trace.since_start(START, 5) == pytest.approx([0.5, 1], abs=1e-5)


@pytest.mark.parametrize("first", [86_400.25, 1_700_000_000])
def test_on_a_clock_of_its_own_the_first_row_is_the_start(read, first):
    assert read(f"time,force\n{first},1\n{first + 2},1\n").since_start(START, 5).tolist() == [0, 2]


def test_one_stray_time_does_not_shift_the_rest(read):
    trace = read("stamp,force\n0,1\n1800000001000,2\n1800000002000,3\n")
    assert trace.since_start(START, 5)[1:].tolist() == [1, 2]


@pytest.mark.parametrize("content", ["", "part,force\n1,2\n", "time\n1\n", bytes(range(256)) * 9])
def test_a_table_without_a_time_is_no_trace(read, content):
    assert read(content) is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("time,force\n", "no row"),
        (b"time,force\n0,1\n" + bytes(300_000), "never ends"),
        ("time" + ",q" * 300 + "\n", "256 columns"),
        ("time,force\n" + "0,1\n" * 300_000, "over the 1 MB"),
    ],
    ids=["empty", "zeroed", "wide", "large"],
)
def test_damage_is_named(read, monkeypatch, content, said):
    monkeypatch.setattr(traces, "MAX_TRACE_BYTES", 10**6)
    with pytest.raises(DamagedTrace, match=said):
        read(content)


@pytest.mark.parametrize("most_held", [10**6, 40_000])
def test_thinning_keeps_every_peak_near_its_time(read, monkeypatch, most_held):
    """The second is thinned again and again as it is read, as a large file is."""
    monkeypatch.setattr(traces, "_MOST_HELD", most_held)
    draw, times = np.random.default_rng(3), np.arange(30_000) / 500
    noise = draw.normal(size=(2, len(times)))
    spikes = np.arange(200, 30_000, 400) + draw.integers(-50, 50, 75)
    noise[0, spikes] = draw.choice([-1, 1], 75) * draw.uniform(10, 50, 75)
    noise[1, 1::2] = noise[1, -100:] = np.nan
    trace = read(as_csv(time=times, force=noise[0], sparse=noise[1]))
    (force, sparse), exact = trace.channels, noise.round(4)
    assert len(trace.times) <= 2 * STRETCHES and (np.diff(trace.times) >= 0).all()
    assert force.values[abs(force.values) > 9].tolist() == exact[0, spikes].tolist()
    assert trace.times[abs(force.values) > 9] == pytest.approx(times[spikes], abs=0.3)
    assert (sparse.lowest, sparse.highest) == (np.nanmin(exact[1]), np.nanmax(exact[1]))
    assert (force.last, sparse.last) == (exact[0, -1], exact[1, -102])


def values(folder, unfinished=(), file=None, **files):
    for name, content in files.items():
        (folder / f"{name}.csv").write_text(content)
    declared = [
        Measurement(name=f"the_{take}", max=40, trace={"column": "Force", "take": take, "file": file})
        for take in ("max", "min", "last")
    ]
    found = trace_values(declared, folder, [f"{name}.csv" for name in files], unfinished)
    return [found.get(measurement.name) for measurement in declared]


def test_a_measurement_is_the_extreme_of_every_file_unless_one_is_named(tmp_path):
    files = {"left": "t,force\n0,3\n1,9\n2,4\n3,\n", "right": "t,force\n0,1\n", "other": "t,q\n0,99\n"}
    assert values(tmp_path, **files) == [9, 1, None]
    assert values(tmp_path, file="left.csv", **files) == [9, 3, 4]


@pytest.mark.parametrize("flaw", ["1,inf\n", "1,4x\n", "1\n", "\0\0\0,7\n"])
def test_a_flawed_trace_may_lack_its_peak_so_it_counts_only_against_the_limit(tmp_path, flaw):
    assert values(tmp_path, arm=f"t,force\n0,3\n{flaw}2,5\n") == [None, None, None]
    assert values(tmp_path, arm=f"t,force\n0,3\n{flaw}2,50\n") == [50, None, None]


def test_so_does_one_that_is_still_being_written(tmp_path):
    assert values(tmp_path, ["arm.csv"], arm="t,force\n0,3\n") == [None, None, None]
