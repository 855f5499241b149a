"""Seeded damage to a file: to its bytes, to its words, or to the values that it holds."""

import hashlib
import json
import re

_WORDS = [
    *(
        "",
        "null",
        "~",
        "true",
        "no",
        "0",
        "-1",
        "1e999",
        ".nan",
        "-.inf",
        "0x1F",
        "0o17",
        "1_0",
        "2026-13-45",
    ),
    *("9" * 400, "9" * 5000, "2026-01-01", "12:30:45", "[]", "{}", "[[]]", "{[a]: b}", "{? {a: b}: c}", "''"),
    *("&a", "*a", "&a [*a]", "<<", "<<: *a", "!!binary aGk=", "!!set {a}", "!!omap [a: 1]", "!!pairs [a: b]"),
    *("!!python/none x", "!x y", "!!int x", "!!float ''", "!!timestamp 1", "!!map x", "!!str [a]", "=", "?"),
    *(
        "|",
        ">",
        "---",
        "...",
        "%YAML 1.1",
        "%YAML 9.9",
        "%TAG ! x",
        "\t",
        "\r",
        "\0",
        "\x85",
        "\u2028",
        "\ufeff",
    ),
    *(
        '"\\ud800"',
        '"\\0"',
        '"\\U99999999"',
        '"\\x1b[2J"',
        "é名😀",
        "²",
        "/",
        "..",
        "[" * 300,
        '"',
        ",",
        ";",
        "=1+1",
    ),
]
_VALUES = [
    *(None, True, False, 0, -1, 1, 2, 9, 10**12, 10**400, 0.5, -0.5, 1e308, float("nan"), float("inf")),
    *("", "x", "\0", "\ud800", "../x", "0001-01-01T00:00:00", "9999-12-31T23:59:59Z", [], [[]], [None], {}),
    {"x": None},
]


def damaged(content, draw):
    for _ in range(draw.choice((1, 1, 2, 4))):
        content = draw.choice((_bytes, _lines, _word, _word, _word))(content, draw)
    return content


def _bytes(content, draw):
    at = draw.randint(0, len(content))
    if draw.random() < 0.1:
        return content.decode(errors="replace").encode(draw.choice(("utf-16", "utf-32", "utf-8-sig")))
    rest = draw.choice((b"", content[at:], content[at + 1 :], content[at + draw.randrange(40) :]))
    return content[:at] + draw.randbytes(draw.randrange(3)) + rest


def _lines(content, draw):
    return b"".join(reordered(content.splitlines(keepends=True), draw))


def _word(content, draw):
    if not (words := list(re.finditer(rb"[\w.-]+", content))):
        return content
    word = draw.choice(words)
    other = draw.choice(words)[0] if draw.random() < 0.25 else draw.choice(_WORDS).encode()
    return content[: word.start()] + other + content[word.end() :]


def reordered(items, draw):
    """One item is dropped, repeated or moved."""
    items = list(items)
    if items:
        item = items.pop(draw.randrange(len(items)))
        for _ in range(draw.randrange(3)):
            items.insert(draw.randint(0, len(items)), item)
    return items


def altered(value, draw):
    """The same JSON value, with one part of it replaced or removed."""
    if not (value and isinstance(value, dict | list)) or draw.random() < 0.08:
        return draw.choice(_VALUES)
    value = value.copy()
    key = draw.choice(list(value)) if isinstance(value, dict) else draw.randrange(len(value))
    if draw.random() < 0.1:
        del value[key]
    else:
        value[key] = altered(value[key], draw)
    return value


def damaged_json(content, draw):
    return (
        damaged(content, draw)
        if draw.random() < 0.3
        else json.dumps(altered(json.loads(content), draw)).encode()
    )


def chained(events):
    head, lines = "", []
    for event in events:
        event = (
            {key: value for key, value in event.items() if key != "hash"}
            if isinstance(event, dict)
            else event
        )
        body = json.dumps(event, separators=(",", ":"))[:-1]
        head = hashlib.sha256((head + body).encode()).hexdigest()
        lines.append(f'{body},"hash":"{head}"}}\n')
    return "".join(lines).encode()
