"""Settles each question by a flag, by clear evidence, by asking, or by a choice that it reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import click

from monitor.errors import ConfigError
from monitor.output.terminal import plain

NONE = "none"
_CLEAR_LEAD = 1
_OPTIONS_SHOWN = 8

Scores = Mapping[str, float]
"""By candidate. Above zero there is some evidence for it."""


@dataclass
class Interview:
    flags: Mapping[str, Any]
    """By their names on the command line."""
    can_ask: bool
    told: list[str] = field(default_factory=list)
    """What the user should know of the choices made for them."""

    def choose(self, flag: str, question: str, scores: Scores) -> str:
        """Without a terminal, a mere guess among several is refused rather than made."""
        if given := self.flags.get(flag):
            return str(given)
        ranked = sorted(scores, key=lambda option: -scores[option])
        best, second, *_ = [*(scores[option] for option in ranked), -1, -1]
        if best > 0 and best - second >= _CLEAR_LEAD:
            return ranked[0]
        options = f" ({', '.join(ranked[:_OPTIONS_SHOWN])})" if ranked else ""
        if not self.can_ask and best <= 0 and len(ranked) != 1:
            raise ConfigError(plain(f"{question}{options} Answer with --{flag}."))
        return self.ask(flag, question + options, ranked[0] if ranked else None)

    def ask(self, flag: str, question: str, default: str | None) -> str:
        if given := self.flags.get(flag):
            return str(given)
        if self.can_ask:
            shown = f" [{default}]" if default else ""
            prompt = plain(question + shown)
            return str(click.prompt(prompt, default, show_default=False, err=True)).strip()
        self.told.append(f"{question} Not asked; took {default}. Choose with --{flag}.")
        return str(default)


def unless_none(answer: str | None) -> str | None:
    return None if not answer or answer.lower() == NONE else answer
