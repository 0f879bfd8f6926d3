"""The scheduled analysis of a model."""

from monitor.config.values import Section


class Analysis(Section):
    pass
