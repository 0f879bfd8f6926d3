"""Episodes as a table or as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from monitor.alerts.structure import TICKETS, Acceptance, Episode, Memory, folded
from monitor.alerts.wording import figure
from monitor.instants import rfc3339, to_datetime
from monitor.output.documents import as_json
from monitor.output.formatting import moment
from monitor.output.terminal import plain, print_table

_SHOWN_IDS = 5
_LEVELS = {
    "ModelErrorHigh": "an MAE of {}",
    "ModelBiased": "a bias of {}",
    "SegmentBiased": "a bias {} from the rest's",
    "OutOfTrainingRange": "a share of {}",
    "OutlierSurge": "{} an hour",
}


def episode_document(episode: Episode) -> dict[str, Any]:
    document = {
        "alert": episode.alert,
        "model": episode.model,
        "severity": episode.severity,
        "started_at": rfc3339(episode.started_at),
        "ended_at": episode.ended_at and rfc3339(episode.ended_at),
        "summary": episode.summary,
    }
    if episode.segment:
        document |= {"segment": episode.segment, "value": episode.value}
    return document | ({"ids": episode.ids, "count": episode.count} if episode.ids else {})


def print_json(episodes: Sequence[Episode]) -> None:
    click.echo(as_json([episode_document(episode) for episode in episodes]))


def print_episodes(episodes: Sequence[Episode]) -> None:
    print_table(
        ["model", "alert", "severity", "started (UTC)", "ended", "summary"],
        [
            [e.model, e.alert, e.severity, _minute(e.started_at), _minute(e.ended_at), _text(e)]
            for e in episodes
        ],
    )


def print_backtest(model: str, episodes: Sequence[Episode]) -> None:
    """Routine ids are counted rather than listed, so that the rest can be read."""
    notable = [episode for episode in reversed(folded(episodes)) if episode.alert not in TICKETS]
    if notable:
        print_episodes(notable)
    pages = sum(episode.severity == "page" for episode in notable)
    click.echo(plain(f"{model}: {len(notable):,} episodes, {pages:,} of them pages."))
    for alert in TICKETS:
        if counts := [episode.count for episode in episodes if episode.alert == alert]:
            line = f"{model}: {alert} announced {sum(counts):,} ids in {len(counts):,} batches."
            click.echo(plain(line))


def print_standing(model: str, firing: int, memory: Memory, accepted: Iterable[Acceptance]) -> None:
    """How far the list can be trusted."""
    lines = [f"{firing or 'none'} firing as of {moment(memory.judged_at)}."]
    if not memory.judged_at:
        lines = ["never judged; only `model-monitor run` judges alerts."]
    for each in accepted:
        note = f": {each.note}" if each.note else "."
        lines.append(f"{describe_acceptance(each)} was accepted at {moment(each.at)}{note}")
    for line in lines:
        click.echo(plain(f"{model}: {line}"), err=True)
    print_unjudged(model, memory.unjudged)


def describe_acceptance(accepted: Acceptance) -> str:
    name = " ".join(filter(None, (accepted.alert, accepted.segment, accepted.value)))
    return f"{name} at {_LEVELS[accepted.alert].format(figure(accepted.level))}"


def print_unjudged(model: str, reasons: Mapping[str, str]) -> None:
    for alert, reason in reasons.items():
        click.echo(plain(f"{model}: {alert} is not judged, as {reason}."), err=True)


def _minute(instant: int | None) -> str:
    return "firing" if instant is None else f"{to_datetime(instant):%Y-%m-%d %H:%M}"


def _text(episode: Episode) -> str:
    more = ", …" if episode.count > _SHOWN_IDS else ""
    ids = f" Ids: {', '.join(episode.ids[:_SHOWN_IDS])}{more}" if episode.ids else ""
    return episode.summary + ids
