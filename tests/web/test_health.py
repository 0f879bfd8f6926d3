import pytest
from msgspec.structs import replace

from monitor.alerts.structure import Episode
from monitor.snapshot.structure import Accounting, Errors, Figures, Snapshot, Status, Window
from monitor.web.content.health import Alerts, Health, health_of

FRESH = 1000
IDS = Accounting(0, 0, 0, 0, 0, 0)
QUIET = Alerts([], {}, FRESH)


def status(scored=100, **changes):
    window = Window("7d", 1, [Errors(None, "all", Figures(scored), {})], [], [], IDS, scored, {})
    snapshot = Snapshot("m", "", FRESH, [window], [], "90d", IDS, {}, 1, 1, FRESH, [], [])
    return Status("m", True, replace(snapshot, **changes), FRESH)


def firing(*alerts):
    episodes = [Episode("m", name, severity, since, "") for name, severity, since in alerts]
    return replace_alerts(firing=episodes)


def replace_alerts(**changes):
    return Alerts(**vars(QUIET) | changes)


PAGE, TICKET = ("ModelBiased", "page", 30), ("SegmentBiased", "ticket", 20)
LOST = ("ActualOverdue", "ticket", 10)


@pytest.mark.parametrize(
    ("status", "alerts", "expected"),
    [
        (status(), QUIET, Health("healthy")),
        (status(), firing(LOST), Health("ids_to_chase")),
        (status(), firing(LOST, TICKET), Health("attention", 20)),
        (status(), firing(LOST, TICKET, PAGE), Health("unhealthy", 30)),
        (status(), None, Health("unjudged")),
        (status(), replace_alerts(judged_at=None), Health("unjudged")),
        (status(), replace_alerts(judged_at=FRESH - 1), Health("unjudged")),
        (status(), replace_alerts(unjudged={"ModelBiased": "too few"}), Health("unjudged")),
        (status(scored=0), QUIET, Health("empty")),
        (status(problems=["purged"]), QUIET, Health("unreliable")),
        (status(at=FRESH - 1), QUIET, Health("stale", FRESH - 1)),
        (replace(status(), up=False, error="refused"), QUIET, Health("failing", FRESH)),
        (Status("m", error="refused"), QUIET, Health("failing")),
        (Status("m"), QUIET, Health("waiting")),
    ],
)
def test_only_fresh_and_judged_data_is_healthy(status, alerts, expected):
    assert health_of(status, alerts, FRESH) == expected
