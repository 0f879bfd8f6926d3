"""The scheduled analysis of a model."""

from typing import Annotated

from pydantic import Field

from monitor.config.values import Duration, Section, Span, Text


class Analysis(Section):
    enabled: bool = True
    """Whether the daemon analyses the model. The commands work either way."""
    every: Duration = Span.parse("1h")
    """Between the daemon's analyses."""
    window: Duration = Span.parse("7d")
    """What is searched for segments and checked for drift; at most the history."""
    columns: Annotated[list[Text], Field(max_length=100)] = []
    """Columns to search besides the features and those under segments.by."""
    max_rows: Annotated[int, Field(ge=1000, le=2_000_000)] = 200_000
    """Past about this many predictions, a sample of the ids is read."""
    margin: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The smallest difference between versions that matters, as a share of the incumbent's MAE."""
