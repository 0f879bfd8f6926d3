"""How each alert is tuned."""

from monitor.config.values import Section


class Alerts(Section):
    pass
