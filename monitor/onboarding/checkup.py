"""Tries one model's configuration against its source and the state."""

from collections.abc import Iterator
from contextlib import closing

from monitor import instants
from monitor.config.settings import Settings
from monitor.onboarding.check_columns import check_baselines, check_segments
from monitor.onboarding.check_database import check_database
from monitor.onboarding.check_rows import Feed, check_feed, check_matching, check_purging
from monitor.onboarding.findings import Finding, Level
from monitor.source.database import Database
from monitor.source.decoding import Wanted
from monitor.source.recent import Recent
from monitor.source.scope import Scope
from monitor.state.store import open_state
from monitor.stats.training import Baselines, features_by_kind


def check_state(settings: Settings, baselines: dict[str, Baselines]) -> Iterator[Finding]:
    """Fills in each model's `baselines`."""
    with open_state(settings.state) as state:
        state.baselines.prove_writable()
        baselines |= {name: state.baselines.of(name) for name in settings.models}
        yield Finding(Level.OK, f"{state.database.name} can be read and written.")


def check_model(settings: Settings, name: str, baselines: Baselines | None) -> Iterator[Finding]:
    """Findings come one by one, so that those before a failure are not lost with it."""
    model, now = settings.model(name), instants.now()
    wanted = Wanted(*features_by_kind(model.features, baselines or {}))
    database = Database(settings.source_of(name), settings.query_timeout.seconds)
    with closing(database), database.transaction() as session:
        recent = Recent(session, name, model, wanted, now)
        scope = Scope(session, model.predictions, name, model.predictions.columns)
        for column in model.analysis.columns:
            scope.resolve(column, f"models.{name}.analysis.columns")
        yield Finding(Level.OK, f"{database.name} has every column, and lets this account read.")
        yield from check_database(session, model)
        asked = Feed.read(recent, "predictions", recent.predictions)
        yield from check_feed(recent, asked, model, now)
        answered = Feed.read(recent, "actuals", recent.actuals)
        yield from check_feed(recent, answered, model, now)
    yield from check_matching(asked, answered, model)
    yield from check_purging(asked, answered, model, now)
    yield from check_segments(model, asked.rows)
    if baselines is not None:
        yield from check_baselines(model, baselines, asked.rows)
