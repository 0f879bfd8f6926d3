"""From a URL to a configuration file, and the commands to run next."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from monitor import instants
from monitor.config.values import parse_url
from monitor.errors import ConfigError
from monitor.onboarding.draft import render, source_setting
from monitor.onboarding.interview import Interview
from monitor.onboarding.proposal import Proposal, propose
from monitor.onboarding.rules import complete_rules
from monitor.source.database import Database

_QUERY_SECONDS = 120


def write_starter(address: str, config: Path, interview: Interview) -> list[str]:
    """Returns the commands that lead on to the first figures."""
    if os.path.lexists(config):
        raise ConfigError(f"{config} exists; move it away, or name a new file with --config")
    url = _url(address)
    with closing(Database(url, _QUERY_SECONDS)) as database:
        proposal = propose(database, interview)
        complete_rules(database, proposal, interview)
    interview.told[:0] = _summary(proposal)
    source = source_setting(url, address, config)
    try:
        with config.open("x", encoding="utf-8") as file:
            file.write(render(proposal, source))
    except OSError as error:
        raise ConfigError(f"cannot write {config}: {error.strerror}") from None
    is_unset = source.startswith("${") and os.getenv(source[2:-1]) != address
    export = [f"export {source[2:-1]}=...  # the URL, which is kept out of the file"] * is_unset
    option = [] if config == Path("monitor.yaml") else ["--config", str(config)]
    return export + [shlex.join(["model-monitor", *each, *option]) for each in _steps(proposal)]


def _url(address: str) -> URL:
    """A SQLite file may be given by its path alone."""
    try:
        is_file = "://" not in address and os.path.isfile(address)  # noqa: PTH113
        url = URL.create("sqlite", database=address) if is_file else parse_url(address)
    except ValueError as error:
        raise ConfigError(f"that is neither a SQLite file nor a URL; {error}") from None
    if url.drivername != "sqlite":
        return url
    return url.set(database=str(Path(url.database or "").expanduser().absolute()))


def _summary(proposal: Proposal) -> Iterator[str]:
    predictions, actuals = proposal.model["predictions"], proposal.model["actuals"]
    yield (
        f"Model {proposal.name} compares {predictions['value']} of {predictions['table']} with"
        f" {actuals['value']} of {actuals.get('table', 'the same row')}."
    )
    yield from (f"{key}: {remark}" for key, remark in proposal.remarks.items())


def _steps(proposal: Proposal) -> Iterator[list[str]]:
    if proposal.model["features"]:
        table = proposal.training_table
        origin = ["--table", table] if table else ["--file", "training.csv"]
        yield ["baseline", proposal.name, *origin]
    yield ["check"]
    newest = proposal.newest
    if newest and newest < instants.now() - instants.WEEK:
        yield ["once", "--at", instants.rfc3339(-(-newest // instants.SECOND) * instants.SECOND)]
    else:
        yield ["once"]
    yield ["run"]
