"""Translates the few forms of Structured Text that the reference program uses into C.

It shows what the program's logic does. It says nothing of whether a PLC's compiler accepts the file.
"""

import re

TYPES = {
    "BOOL": "bool",
    "UINT": "uint16_t",
    "UDINT": "uint32_t",
    "ULINT": "uint64_t",
    "TIME": "long",
    "TON": "TON",
}
WORDS = {
    "IF": "if (",
    "ELSIF": "} else if (",
    "THEN": ") {",
    "ELSE": "} else {",
    "END_IF": "}",
    "AND": "&&",
    "OR": "||",
    "NOT": "!",
    "MOD": "%",
    "TRUE": "true",
    "FALSE": "false",
    ":=": "=",
    "=": "==",
    "<>": "!=",
    "16#": "0x",
    "UINT_TO_UDINT": "(uint32_t)",
    "UINT_TO_ULINT": "(uint64_t)",
    "ULINT_TO_UINT": "(uint16_t)",
    "UDINT_TO_UINT": "(uint16_t)",
}
DECLARATION = re.compile(r"(\w+)(?: AT %(\w\w)([\d.]+))? : (\w+)(?: := (\w+))?")


def words(text):
    return re.sub(r"16#|[:<>]=|<>|=|\w+", lambda found: WORDS.get(found[0], found[0]), text)


def to_c(program):
    program = re.sub(r"\(\*.*?\*\)", "", program.partition("\nCONFIGURATION")[0], flags=re.DOTALL)
    head, _, body = program.rpartition("END_VAR")
    lines = []
    for name, area, place, kind, value in DECLARATION.findall(head):
        variable = f"static {TYPES[kind]} {name}{f' = {words(value)}' if value else ''};"
        lines.append(f"#define {name} MW[{place}]" if area == "MW" else variable)
    body = re.sub(r"(\w+)\(IN := (.+), PT := T#(\d+)ms\)", r"ton(&\1, \2, \3)", body)
    body = re.sub(r"T#(\d+)ms", r"\1", body)
    name = re.search(r"PROGRAM (\w+)", head)[1]
    return "\n".join([*lines, f"static void {name}(void) {{", words(body.replace("END_PROGRAM", "}"))])
