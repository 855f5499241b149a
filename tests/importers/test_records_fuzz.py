"""Whatever a result file holds, the answer is a result that can be printed, or a message."""

import json
import random
import zipfile
from collections import Counter
from io import BytesIO

import pytest

from cellconsole.external.readers.trials import Columns, read_trials
from cellconsole.external.recorded.document import analysis_document
from cellconsole.external.recorded.summary import Choices
from cellconsole.external.screening.real import power, read_real
from cellconsole.external.screening.screen import screen
from cellconsole.external.screening.wording import verdict
from cellconsole.pages.text import as_text
from cellconsole.util.errors import InputError
from tests.importers.result_files import ANSWERS, analysed, as_csv, saved
from tests.importers.test_result_shapes import FORMS

pytestmark = pytest.mark.slow

RUNS = 400
HEADINGS = [
    *("policy", "model", "success", "outcome", "score", "task", "condition", "pair", "round", "trials"),
    *("successes", "failures", "success_rate", "status", "valid", "policy_a", "policy_b", "preference"),
    *("success_a", "success_b", "a_success", "b_success", "real", "sim", "simulated", "#", ""),
]
CELLS = [
    *("", " ", "0", "1", "0.5", "0,5", "50%", "-1", "7", "1e308", "1e-320", "nan", "inf", "9" * 400, "1.000"),
    *(
        "A",
        "B",
        "tie",
        "S",
        "T",
        "fail",
        "invalid",
        "Total",
        "all",
        "n/a",
        "#REF!",
        '"',
        "\n",
        "\x1b",
        "ß",
        "İ",
    ),
    *(None, True, 2**70, [], [1, [0]], {}, {"a": {"b": 1}}),
]
FLAGS = [{}, {}, {}, {"sequential": True}, {"unpaired": True}, {"success": ["1"]}, {"only": ["old"]}]


def mangled_rows(dice):
    rows = [list(row) for row in dice.choice(list(ANSWERS))()[: dice.randint(2, 14)] if len(row) > 1]
    for _ in range(dice.randint(1, 4)):
        row, at = dice.choice(rows), dice.randrange(len(rows[0]))
        match dice.randrange(5):
            case 0:
                rows[0][at] = dice.choice(HEADINGS)
            case 1:
                rows.append(list(row))
            case 2:
                pool = dice.sample(CELLS, 2)
                for each in rows[1:]:
                    each[at] = dice.choice(pool)
            case _:
                row[at] = dice.choice(CELLS)
    return rows


def made_up_rows(dice):
    pools = [
        dice.choice([["0", "1"], ["0", "1", "0.5", ""], ["A", "B"], dice.sample(CELLS, 3)]) for _ in range(5)
    ]
    return [
        dice.sample(HEADINGS, 5),
        *([dice.choice(pool) for pool in pools] for _ in range(dice.randint(1, 6))),
    ]


def mangled_bytes(dice, content):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 1, 1, 9, 999])] = dice.choice(
            [b"", *(bytes([b]) for b in b'",;\n\r\0{[1\xff')]
        )
    return bytes(data)


def text_table(dice):
    return as_csv(dice.choice([mangled_rows, made_up_rows])(dice), dice.choice(",;\t"))


def json_table(dice):
    header, *rows = dice.choice([mangled_rows, made_up_rows])(dice)
    records = [dict(zip(map(str, header), row, strict=True)) for row in rows]
    metrics = {"successes": dice.choice([rows and rows[0], *CELLS])}
    lerobot = {
        "per_task": [dice.choice([{"task_group": "g", "task_id": 0, "metrics": metrics}] * 40 + CELLS)]
    }
    columns = dict(zip(map(str, header), zip(*rows, strict=True), strict=False))
    lines = "\n".join(map(json.dumps, records))
    return dice.choice([lines, *map(json.dumps, (records, {"rows": records}, lerobot, columns, rows))])


def damaged_text(dice):
    form = dice.choice([name for name in FORMS if name != "xlsx"])
    return mangled_bytes(dice, FORMS[form](dice.choice(list(ANSWERS))()[:12]))


def damaged_workbook(dice):
    content, out = FORMS["xlsx"](dice.choice(list(ANSWERS))()[:6]), BytesIO()
    with zipfile.ZipFile(BytesIO(content)) as whole, zipfile.ZipFile(out, "w") as damaged:
        victim = dice.choice(whole.namelist())
        for name in whole.namelist():
            damaged.writestr(
                name, mangled_bytes(dice, whole.read(name)) if name == victim else whole.read(name)
            )
    return out.getvalue()


def analyse_and_print(path, dice):
    results = analysed(path, **dice.choice(FLAGS))
    assert all(0 <= each.successes <= each.trials for each in results.policies)
    assert as_text(analysis_document(results))
    json.dumps(results.to_dict(), allow_nan=False)


def screen_and_print(path, dice):
    found = screen(read_trials([path]), Choices(), dice.choice([None, 0.5]), 3)
    assert verdict(found)
    json.dumps(found.to_dict(), allow_nan=False)


def pair_with_real(path, dice):
    for each in power(read_real(path, Columns()), None, ()):
        assert 0 <= each.interval.low <= each.estimate <= each.interval.high <= 1


def real_beside_simulated(dice):
    pools = [
        dice.choice([["0", "1"], ["0", "1", ""], ["0", "1", "0.5", ""], dice.sample(CELLS, 2)])
        for _ in range(3)
    ]
    rows = ([dice.choice(pool) for pool in pools] for _ in range(dice.randint(1, 9)))
    return as_csv([["real", "sim", dice.choice(HEADINGS)], *rows, ["0", "1", "1"], ["", "1", "1"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make", "use", "share"),
    [
        (text_table, analyse_and_print, 1),
        (json_table, analyse_and_print, 1),
        (damaged_text, analyse_and_print, 1),
        (damaged_workbook, analyse_and_print, 0.1),
        (text_table, screen_and_print, 0.5),
        (real_beside_simulated, pair_with_real, 0.5),
    ],
)
def test_a_result_or_a_message(tmp_path, make, use, share):
    seen = Counter()
    for seed in range(int(RUNS * share)):
        dice = random.Random(seed)
        content = make(dice)
        try:
            use(saved(tmp_path, content), dice)
            seen["results"] += 1
        except InputError as error:
            seen["messages"] += 1
            assert getattr(error, "cause", str(error)).endswith("."), content
        except Exception as error:
            error.add_note(f"Seed {seed}: {content!r}")
            raise
    assert min(seen["results"], seen["messages"]) >= seen.total() // 10, seen
