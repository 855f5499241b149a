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
    "ULINT_TO_UDINT": "(uint32_t)",
    "UDINT_TO_UINT": "(uint16_t)",
}
DECLARATION = re.compile(
    r"(\w+(?:,\s+\w+)*)(?: AT %(\w\w)([\d.]+))? : (?:ARRAY\[0\.\.(\d+)\] OF )?(\w+)(?: := (\w+))?"
)


def words(text):
    return re.sub(r"16#|[:<>]=|<>|=|\w+", lambda found: WORDS.get(found[0], found[0]), text)


def function(name, body):
    body = re.sub(r"([\w.]+)\(IN := (.+), PT := T#(\d+)ms\)", r"ton(&\1, \2, \3)", body)
    body = re.sub(r"T#(\d+)ms", r"\1", body)
    return f"static void {name}(void) {{{words(body)}}}"


def block_to_c(block):
    """Its one instance, `cell`, becomes a structure, and its body the function `scan_cell`."""
    head, _, body = block.rpartition("END_VAR")
    fields, values, members = [], [], []
    for names, _, _, last, kind, value in DECLARATION.findall(head):
        fields.append(f"{TYPES[kind]} {names}{f'[{last} + 1]' if last else ''};")
        values += [f".{names} = {words(value)}"] if value else []
        members += re.findall(r"\w+", names)
    body = re.sub(rf"\b({'|'.join(members)})\b", r"cell.\1", body)
    return [
        f"static struct {{{' '.join(fields)}}} cell = {{{', '.join(values)}}};",
        function("scan_cell", body),
    ]


def to_c(source):
    source = re.sub(r"\(\*.*?\*\)", "", source, flags=re.DOTALL).partition("END_PROGRAM")[0]
    block, _, program = source.partition("END_FUNCTION_BLOCK")
    head, _, body = program.rpartition("END_VAR")
    variables, registers = [], {}
    for name, area, place, _, kind, _ in DECLARATION.findall(head):
        if area == "MW":
            registers[name] = f"MW[{place}]"
        elif name != "cell":
            variables.append(f"static {TYPES[kind]} {name};")
    body = re.sub(r"[\w.]+", lambda found: registers.get(found[0], found[0]), body)
    main = function(re.search(r"PROGRAM (\w+)", head)[1], body.replace("cell()", "scan_cell()"))
    return "\n".join([*block_to_c(block), *variables, main])
