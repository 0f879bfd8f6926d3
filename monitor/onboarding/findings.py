"""What `check` has to say, and how it is printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import click

from monitor.output.terminal import plain, print_table
from monitor.redaction import redact


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"
    """Nothing can be scored until the configuration changes."""


_COLOURS = {Level.OK: "green", Level.NOTE: "cyan", Level.WARNING: "yellow", Level.ERROR: "red"}


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    statements: Sequence[str] = ()
    """SQL to copy."""
    table: Sequence[Sequence[str]] = ()
    """A header, then rows."""


def print_finding(finding: Finding, err: bool = False) -> None:
    level = click.style(f"{finding.level:<8}", _COLOURS[finding.level])
    click.echo(f"{level} {plain(redact(finding.text))}", err=err)
    for statement in finding.statements:
        click.echo(f"{'':<11}{plain(statement)}")
    if finding.table:
        print()
        print_table(finding.table[0], finding.table[1:])
        print()
