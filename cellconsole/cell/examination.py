"""What `doctor` found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from cellconsole.util.errors import Problem
from cellconsole.util.text import count


@dataclass
class Checked:
    """One device, or the disk, or the protocol."""

    device: str
    findings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Examination:
    """Every check of a cell. It is true if none failed."""

    simulated: bool
    devices: list[Checked]
    notes: list[str]
    ports: list[str]
    device_log: list[str] | None = None  # The devices' own words, if they were asked for.
    has_details: bool = False  # There are such words, and they were not asked for.

    @property
    def ok(self) -> bool:
        return not any(each.problems for each in self.devices)

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        left_out = {"has_details"} if self.device_log is not None else {"has_details", "device_log"}
        return {"ok": self.ok} | {key: value for key, value in asdict(self).items() if key not in left_out}

    def lines(self) -> list[str]:
        lines = list(self.device_log or ())
        lines += ["SIMULATED"] if self.simulated else []
        for each in self.devices:
            lines.append(f"{'✗' if each.problems else '!' if each.warnings else '✓'} {each.device}")
            lines += [f"    {found}" for found in each.findings]
            lines += [f"    WARNING: {warning}" for warning in each.warnings]
            lines += [
                f"    {line}" for p in each.problems for line in (f"FAILED: {p.message}", f"→ {p.remedy}")
            ]
        for heading, listed in (("Notes", self.notes), ("Serial ports on this machine", self.ports)):
            lines += [heading, *(f"    {each}" for each in listed)] if listed else []
        failures = sum(len(each.problems) for each in self.devices)
        summary = f"{count(failures, 'check')} failed" if failures else "Every check passed"
        if warnings := sum(len(each.warnings) for each in self.devices):
            summary += f", with {count(warnings, 'warning')}"
        return [*lines, f"{summary}. Nothing was moved."]
