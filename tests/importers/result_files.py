"""Result files of the usual shapes. Their rows are made up, to fit the counts of published evaluations."""

import random
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

from cellconsole.api.reading_keywords import as_columns
from cellconsole.external.readers.trials import Columns, read_trials
from cellconsole.external.recorded.summary import Choices, analyse

FLAGS = Columns.__dataclass_fields__


def analysed(*paths, **flags):
    columns = as_columns({name: value for name, value in flags.items() if name in FLAGS}, None)
    choices = Choices(**{name: value for name, value in flags.items() if name not in FLAGS})
    return analyse(read_trials(paths, columns, only=choices.only, unpaired=choices.unpaired), choices)


def saved(folder, text, name="results.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def workbook(folder, rows):
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def sharing_workbook(folder, *rows, texts=()):
    """Excel stores each text once, which openpyxl does not. The rows are XML."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    with ZipFile(workbook(folder, [])) as empty:
        parts = {name: empty.read(name).decode() for name in empty.namelist()}
    parts |= {
        "[Content_Types].xml": parts["[Content_Types].xml"].replace("</Types>", listed),
        "xl/worksheets/sheet1.xml": f"<worksheet {main}><sheetData>{''.join(rows)}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst {main}>{''.join(f'<si><t>{text}</t></si>' for text in texts)}</sst>",
    }
    with ZipFile(folder / "book.xlsx", "w", ZIP_DEFLATED) as book:
        for name, content in parts.items():
            book.writestr(name, content)
    return folder / "book.xlsx"


def text_row(*texts):
    return "<row>" + "".join(f'<c t="s"><v>{at}</v></c>' for at in texts) + "</row>"


def as_csv(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def tallies(results):
    return {each.name.lower(): (each.successes, each.trials) for each in results.policies}


def ones(successes, trials, seed):
    return random.Random(seed).sample([1] * successes + [0] * (trials - successes), trials)


def one_row_per_trial():
    """19, 32 and 31 of 50. Between the first two, 6 and 19 pairs are discordant."""
    shuffler = random.Random(1)
    pairs = shuffler.sample([(1, 1)] * 13 + [(1, 0)] * 6 + [(0, 1)] * 19 + [(0, 0)] * 12, 50)
    rows = [["episode", "round", "blind_label", "policy_id", "policy", "outcome", "success", "steps"]]
    for block, (pair, third) in enumerate(zip(pairs, ones(31, 50, 2), strict=True)):
        for label, at in zip("ABC", shuffler.sample(range(3), 3), strict=True):
            won = (*pair, third)[at]
            word = "success" if won else shuffler.choice(["timeout", "failure"])
            rows.append([len(rows), block, label, at, ("old", "new", "newer")[at], word, won, 200 + block])
    return rows


def one_column_per_policy():
    columns = range(1, 51), ones(22, 50, 1), ones(10, 50, 2), ones(41, 50, 3)
    return [["index", "small", "medium", "large"], *map(list, zip(*columns, strict=True))]


def milestones():
    sevenths = [(7, 7), (0, 2), (1, 1), (2, 5), (3, 1), (4, 7), (0, 3), (2, 6), (1, 4), (5, 6)]
    return [
        ["index", "old", "new"],
        *([at, round(a / 7, 8), round(b / 7, 8)] for at, (a, b) in enumerate(sevenths)),
    ]


def counts():
    rows = [("Bare table", 45), ("Known clutter", 45), ("New clutter — dim", 40), ("Lookalikes", 42)]
    return [
        ["condition", "trials", "successes", "success_rate", "notes"],
        *([name, 50, won, won / 50, "as planned"] for name, won in rows),
        ["Overall", 200, 172, 0.86, "all four"],
    ]


def rates():
    return [
        ["# Two checkpoints: each had 100 rollouts a task"],
        ["version", "skill", "n_episodes", "success_rate"],
        *(
            ["v1", "stack", 100, 48],
            ["v1", "wipe", 100, 31],
            ["v2", "stack", 100, 66],
            ["v2", "wipe", 100, 47],
        ),
    ]


def suffixed_columns():
    pairs = [(0, 0), (1, 0), (0, 0), (0, 1), (0, 0), (0, 0), (0, 1), (0, 0)]
    return [
        [
            "round",
            "part_x",
            "old_outcome",
            "old_success",
            "old_steps",
            "new_outcome",
            "new_success",
            "new_steps",
        ],
        *(
            [at, at / 16, ("timeout", "success")[a], bool(a), 90, ("failure", "success")[b], bool(b), 80]
            for at, (a, b) in enumerate(pairs)
        ),
    ]


def preferences():
    return [
        [
            "session",
            "task",
            "policy_a",
            "policy_b",
            "partial_a",
            "partial_b",
            "binary_a",
            "binary_b",
            "preference",
        ],
        ["s1", "shut the lid", "red", "green", 0.5, 1.0, 0.0, 1.0, "B"],
        ["s2", "wipe the tray", "green", "blue", 1.0, 1.0, 1.0, 1.0, "TIE"],
        ["s3", "lift the cup", "blue", "red", 0.25, 0.0, 0.0, 0.0, "A"],
        ["s4", "lift the cup", "green", "red", 1.0, 0.5, 1.0, 0.0, "A"],
    ]


ANSWERS = {
    one_row_per_trial: {"old": (19, 50), "new": (32, 50), "newer": (31, 50)},
    one_column_per_policy: {"small": (22, 50), "medium": (10, 50), "large": (41, 50)},
    milestones: {"old": (1, 10), "new": (2, 10)},
    counts: {"results": (172, 200)},
    rates: {"v1": (79, 200), "v2": (113, 200)},
    suffixed_columns: {"old": (1, 8), "new": (2, 8)},
    preferences: {"red": (0, 3), "green": (3, 3), "blue": (1, 2)},
}
