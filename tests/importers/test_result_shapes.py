"""Every shape of result file gives its answer however it was saved, or a message that names the remedy."""

import io
import json

import pytest
from openpyxl import Workbook

from cellconsole.util.errors import InputError
from tests.importers.result_files import ANSWERS, analysed, as_csv, counts, saved, tallies
from tests.sessions import cli

pytestmark = pytest.mark.slow


def records(rows):
    header, *body = (row for row in rows if len(row) > 1)
    return [dict(zip(header, row, strict=True)) for row in body]


def workbook(**sheets):
    book, out = Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def european(rows):
    return as_csv(rows, ";").replace(".", ",")


FORMS = {
    "commas": as_csv,
    "tabs": lambda rows: as_csv(rows, "\t"),
    "semicolons and decimal commas": european,
    "quoted decimal commas": lambda rows: as_csv(
        [[f'"{cell}"'.replace(".", ",") for cell in row] for row in rows]
    ),
    "byte-order mark and CRLF": lambda rows: "\ufeff" + as_csv(rows).replace("\n", "\r\n"),
    "upper case": lambda rows: as_csv(rows).upper(),
    "title case": lambda rows: as_csv(rows).title(),
    "padded": lambda rows: as_csv(rows, " , "),
    "empty rows": lambda rows: "\n" + as_csv(rows).replace("\n", "\n\n,,\n"),
    "title": lambda rows: "Floor trials, week 12\n\n" + as_csv(rows),
    "all at once": lambda rows: (
        "\ufeffFloor trials;;\r\n;;\r\n" + european(rows).upper().replace("\n", "\r\n;;\r\n")
    ),
    "xlsx": lambda rows: workbook(trials=[["Floor trials"], [], *rows]),
    "JSON": lambda rows: json.dumps(records(rows), indent=1),
    "JSON under a key": lambda rows: json.dumps({"robot": "arm-1", "rows": records(rows)}),
    "JSON Lines": lambda rows: "\n".join(map(json.dumps, records(rows))),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", ANSWERS)
def test_every_shape_in_every_form(tmp_path, shape, form):
    def figures(results):
        wins = [(each.wins_a, each.wins_b) for each in results.comparisons]
        return (
            wins,
            [each.mean_progress for each in results.policies],
            [each.strength for each in results.ranking],
        )

    results = analysed(saved(tmp_path, FORMS[form](shape())))
    assert tallies(results) == ANSWERS[shape]
    assert figures(results) == figures(analysed(saved(tmp_path, as_csv(shape()))))


def test_it_says_how_it_read_the_file(tmp_path):
    path = saved(tmp_path, "Week 12\n" + european(counts()))
    assert analysed(path).files[0].lines() == [
        f"{path}: CSV with semicolons, counts, 200 trials.",
        "Took trials from 'trials'; successes from 'successes'; condition from 'condition'.",
        "Columns not read: success_rate, notes.",
        "It has no policy column, so it is one policy, results. --policy names a column.",
        "Left out (title, comment or repeated header): row 1.",
        "Left out (totals): row 7.",
    ]


def test_invalid_rows_are_no_failures(tmp_path):
    text = "block,arm,status,success\n1,a,done,True\n1,b,invalid,False\n1,b,done,True\n"
    text += "2,a,done,False\n2,b,done,True\n"
    results = analysed(saved(tmp_path, text))
    assert tallies(results) == {"a": (1, 2), "b": (2, 2)}
    assert [each.rows for each in results.files[0].left_out] == [[3]]
    assert results.comparisons[0].pairs == 2


def test_a_totals_row_under_one_column_per_policy(tmp_path):
    text = "trial,a,b\n1,1,0\n2,0,0\n3,0,1\nTotal passed (3 trials),1,1\nMean,0.33,0.33\n"
    assert tallies(analysed(saved(tmp_path, text))) == {"a": (1, 3), "b": (1, 3)}


def test_a_policy_with_no_valid_trial_is_left_out_and_named(tmp_path):
    results = analysed(saved(tmp_path, "a_success,b_success,c_success\n1,void,0\n0,,0\n"))
    assert tallies(results) == {"a": (1, 2), "c": (0, 2)}
    assert "'b_success', which is blank or invalid): rows 2, 3." in results.files[0].lines()[-1]


def test_totals_are_found_far_down_an_unused_column(tmp_path):
    text = "index,a,b\n" + "".join(f"{at},1,0\n" for at in range(70_000)) + "Mean,1,0\n"
    assert tallies(analysed(saved(tmp_path, text))) == {"a": (70_000, 70_000), "b": (0, 70_000)}


def test_lerobot_files_are_named_after_their_folders(tmp_path):
    def evaluation(folder, *tasks):
        per_task = [
            {"task_group": "shelf", "task_id": at, "metrics": {"sum_rewards": [0.5] * 3, "successes": each}}
            for at, each in enumerate(tasks)
        ]
        text = json.dumps({"per_task": per_task, "overall": {"pc_success": 50.0}})
        return saved(tmp_path, text, f"{folder}/eval_info.json")

    results = analysed(
        evaluation("act", [True, False, False], [True, True, False]),
        evaluation("diffusion", [True, True, True], [False, True, True]),
    )
    assert tallies(results) == {"act": (3, 6), "diffusion": (5, 6)}
    assert [each.label for each in results.exploratory.breakdowns[0].slices] == ["shelf 0", "shelf 1"]
    assert (len(results.comparisons), len(results.unpaired)) == (0, 1)


def test_one_file_per_policy_with_an_unnamed_index(tmp_path):
    results = analysed(
        saved(tmp_path, ",success,duration\n0,1.0,200\n1,0.5,600\n2,0.0,600\n", "base.csv"),
        saved(tmp_path, ",success,duration\n0,1.0,180\n1,1.0,210\n", "tuned.csv"),
    )
    assert tallies(results) == {"base": (1, 3), "tuned": (2, 2)}
    assert results.policies[0].mean_progress == 0.5
    assert not results.comparisons


def test_letter_codes_need_the_flag_and_are_listed(tmp_path):
    path = saved(tmp_path, "trial,dot,angle,model,code\n1,1,0,a,S\n2,1,0,b,G\n3,1,90,a,T\n4,1,90,b,s\n")
    with pytest.raises(InputError, match=r"row 3: 'G' in column 'code'.*--success S"):
        analysed(path)
    results = analysed(path, success=["S"], pair=["dot", "angle"])
    assert tallies(results) == {"a": (1, 2), "b": (1, 2)}
    assert results.comparisons[0].pairs == 2
    assert "In 'code', a success is 'S', 's'; a failure is 'G', 'T'." in results.files[0].lines()


@pytest.mark.parametrize("values", ["T F T", "S F s", "Y n yes", "pass FAIL ok", "✓ ✗ ✓", "WAHR FALSCH WAHR"])
def test_usual_spellings(tmp_path, values):
    path = saved(tmp_path, "policy,result\n" + "".join(f"a,{each}\n" for each in values.split()))
    assert tallies(analysed(path)) == {"a": (2, 3)}


def test_unusual_columns_are_named_by_flags(tmp_path):
    path = saved(tmp_path, "net,job,spot,went\na,lid,1,well\nb,lid,1,badly\na,cup,1,badly\nb,cup,1,badly\n")
    results = analysed(path, policy="net", outcome=["went"], task="job", pair=["spot"], success=["well"])
    assert tallies(results) == {"a": (1, 2), "b": (0, 2)}
    assert results.comparisons[0].pairs == 2


def test_a_workbook_of_several_sheets_needs_one_named(tmp_path):
    path = saved(tmp_path, workbook(monday=counts()[:2], tuesday=counts()))
    with pytest.raises(InputError, match=r"(?s)--sheet monday.*--sheet tuesday"):
        analysed(path)
    assert tallies(analysed(path, sheet="Tuesday")) == {"results": (172, 200)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy,success\na,1\na,maybe\n", r"row 3: 'maybe'.*--success"),
        ("policy,success\na,1\na,7\n", r"row 3: '7'"),
        ("model,code\na,S\na,F\na,T\n", r"row 4: 'T'.*way of failing.*--success"),
        ("model,result\na,pass\na,fail\na,S\n", r"row 4: 'S'.*way of failing"),
        ("policy,success,result\na,1,pass\na,1,fail\n", r"(?s)disagree in row 3.*--outcome"),
        (
            "model,version,success\na,1,1\na,2,0\nb,1,1\n",
            r"(?s)'version' .* may name the policies.*--policy",
        ),
        ("policy,score,progress\na,1,0.5\n", r"(?s)'score' or 'progress'.*--outcome"),
        ("policy,steps\na,100\n", r"no column that is plainly the outcome.*--outcome"),
        ("policy,success\na,1\na,\na,1\n", r"row 3.*could be a failure"),
        ("policy,success\na,1\n,0\n", r"row 3.*names no policy"),
        ("pair,policy,success\n1,a,1\n1,b,0\n1,a,0\n", r"row 4: a already has a trial.*--pair"),
        ("policy,trials,successes\na,10,11\n", r"row 2.*more than the row's trials"),
        ("policy;trials;successes\na;1.000;500\n", r"row 2.*thousands mark"),
        ("policy,trials,success_rate\na,10,0.55\n", r"row 2.*no whole number of successes"),
        ("policy,success_rate\na,0.5\n", r"rates without their counts"),
        ("policy_a,policy_b,preference\na,b,C\n", r"row 2.*no preference"),
        ("policy,success\na,1\nb,0\na,1\nb,0,5\n", r"row 5, has 3 cells"),
        ('policy,success\na,1\n"b,0\na,1\n', r"row 3.*quotation marks"),
        ("1,0\n0,1\n", r"no header"),
        ("policy,success\n", r"no rows of data"),
        ('{"policy": "a", "success": 1}\n{"policy": "a", "succ', r"line 2.*not valid JSON"),
        ("policy,success\nbèta,1\n".encode("cp1252"), r"Save it as CSV UTF-8"),
        (b"PK\3\4 cut off", r"not a readable workbook"),
    ],
)
def test_doubt_is_a_message_and_never_a_guess(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        analysed(saved(tmp_path, text))


@pytest.mark.parametrize("text", ["null", "7", '"a"', "true"])
def test_a_json_file_of_one_value_is_refused(tmp_path, text):
    (path := tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match="holds one value"):
        analysed(path)


def test_lerobots_seeds_pair_its_episodes(tmp_path):
    for name, seeds in (("old", [7, 8, 9]), ("new", [9, 8, 7])):
        metrics = {"successes": [True, False, False], "per_episode": [{"seed": seed} for seed in seeds]}
        task = {"task_group": "libero", "task_id": 0, "metrics": metrics}
        (tmp_path / f"{name}.json").write_text(json.dumps({"per_task": [task]}))
    done = cli("analyze", tmp_path / "old.json", tmp_path / "new.json", "--pair", "seed", "--json")
    (pair,) = json.loads(done.stdout)["comparisons"]
    assert (pair["both"], pair["only_a"], pair["only_b"], pair["neither"]) == (0, 1, 1, 1)
