"""Whatever changes a study's course is logged with who did it, and why."""

from cellconsole.util.errors import InputError


def signed(by: str, reason: str, what: str) -> tuple[str, str]:
    if not by.strip() or not reason.strip():
        raise InputError(f"{what} is logged with a name and a reason. Give both.")
    return by.strip(), reason.strip()
