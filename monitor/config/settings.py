"""The top level of the configuration."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator
from sqlalchemy import URL

from monitor.config.model import Model
from monitor.config.values import (
    Address,
    DatabaseUrl,
    Duration,
    Endpoint,
    Name,
    Password,
    Section,
    Span,
    WebUrl,
    parse_url,
)
from monitor.errors import ConfigError


def _anchored(url: URL, info: ValidationInfo) -> URL:
    """A relative SQLite path is relative to the configuration file."""
    if url.drivername != "sqlite":
        return url
    if url.database in (None, "", ":memory:"):
        raise ValueError("name a file, as in sqlite:///file.db")
    folder = Path(info.context["folder"]) if info.context else Path.cwd()
    return url.set(database=str(folder / Path(str(url.database)).expanduser()))


class Settings(Section):
    source: DatabaseUrl | None = None
    """The database that holds predictions and actuals. It is only read."""
    state: DatabaseUrl = parse_url("sqlite:///monitor.db")
    """The monitor's own database: SQLite, or PostgreSQL for replicas."""
    listen: Address = Endpoint("127.0.0.1", 10311)
    interval: Duration = Span.parse("1m")
    """Between the cycles of each model."""
    query_timeout: Duration = Span.parse("1m")
    """The deadline of each query on the source."""
    max_connections: Annotated[int, Field(ge=1, le=100)] = 4
    """To each source, for all models together."""
    password: Password | None = None
    """For the status page and its API, which are off without one unless `listen` is loopback."""
    external_url: WebUrl | None = None
    """Where people reach the daemon, for links in alerts."""
    alertmanager: Annotated[list[WebUrl], Field(max_length=10)] = []
    """Send alerts straight to each of these, as well as exporting them."""
    models: Annotated[dict[Name, Model], Field(min_length=1, max_length=500)]

    @field_validator("source", "state")
    @classmethod
    def _anchor(cls, url: URL | None, info: ValidationInfo) -> URL | None:
        return url and _anchored(url, info)

    @field_validator("state")
    @classmethod
    def _can_hold_state(cls, url: URL) -> URL:
        if url.get_backend_name() not in ("sqlite", "postgresql"):
            raise ValueError("keep the state in SQLite or PostgreSQL")
        return url

    @field_validator("models")
    @classmethod
    def _anchor_models(cls, models: dict[str, Model], info: ValidationInfo) -> dict[str, Model]:
        return {
            name: model.model_copy(
                update={"source": model.source and _anchored(model.source, info)}
            )
            for name, model in models.items()
        }

    @model_validator(mode="after")
    def _sources_given(self) -> Self:
        for name, model in self.models.items():
            if (source := model.source or self.source) is None:
                raise ValueError(f"add source, at the top level or under models.{name}")
            if source.drivername == "sqlite" and source.database == self.state.database:
                raise ValueError("source and state are the same file; give state one of its own")
        return self

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise ConfigError(f"no model is called {name!r}; choose from {', '.join(self.models)}")
        return self.models[name]

    def source_of(self, name: str) -> URL:
        source = self.model(name).source or self.source
        assert source is not None
        return source
