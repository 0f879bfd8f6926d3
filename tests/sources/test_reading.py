"""Rows that a cursor or a watermark would lose, and a source that is only ever read."""

from datetime import timedelta

import pytest

from monitor.config.values import parse_url
from monitor.cycle import rebuild
from monitor.errors import SourceError
from monitor.source.database import Database, Session
from monitor.source.dialects.base import Dialect
from monitor.source.reader import Reader
from tests.support.product import Product
from tests.support.tables import NOW, engine, model, store

DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
WEEK = {"window": "7d", "subset": "all"}


def log_orders(url, count, arrived):
    asked = [NOW - 3 * DAY - n * MINUTE for n in range(count)]
    store(url, "predictions", {"id": range(count), "asked_at": asked, "predicted": 2.0})
    store(url, "actuals", {"id": range(arrived), "arrived_at": NOW - DAY, "actual": 3.0})


@pytest.mark.parametrize("server", ["postgresql_url", "mariadb_url"])
def test_a_late_commit_is_scored(server, request, tmp_path):
    url = request.getfixturevalue(server)
    log_orders(url, 3, arrived=1)
    product = Product(tmp_path, url, model(overdue={"after": "2d"}))
    with engine(url).begin() as slow:
        slow.exec_driver_sql(f"INSERT INTO actuals VALUES (1, '{NOW - 2 * MINUTE}', 3)")
        store(url, "actuals", [{"id": 2, "arrived_at": NOW - MINUTE, "actual": 3.0}])
        assert product.metrics(NOW).value("overdue") == 1
    found = product.metrics(NOW + MINUTE)
    assert (found.value("scored_predictions", **WEEK), found.value("overdue")) == (3, 0)


def test_a_row_added_at_the_time_of_the_newest_counts_once(url, tmp_path):
    log_orders(url, 2, arrived=1)
    product = Product(tmp_path, url, model())
    product.metrics(NOW - DAY)
    store(url, "actuals", [{"id": 1, "arrived_at": NOW - DAY, "actual": 3.0}])
    assert [product.metrics(at).value("scored_predictions", **WEEK) for at in (NOW - DAY, NOW)] == [
        2,
        2,
    ]


def test_a_mistyped_sqlite_path_creates_nothing(tmp_path):
    product = Product(tmp_path, "sqlite:///typo.db", model())
    assert str(tmp_path / "typo.db") in product.run("once", status=1).stderr
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize("sql", ["DELETE FROM actuals", "COMMIT; DELETE FROM actuals"])
def test_the_source_refuses_writes(url, sql):
    log_orders(url, 1, arrived=1)
    database = Database(parse_url(url))
    with pytest.raises(SourceError), database.transaction() as session:
        session.rows(sql)
    with database.transaction() as session:
        assert session.rows("SELECT count(*) FROM actuals") == [(1,)]
    database.close()


def test_a_query_ends_at_its_deadline(url):
    log_orders(url, 500, arrived=1)
    endless = "SELECT max(a.id + b.id + c.id + d.id) FROM " + ", ".join(
        f"predictions {t}" for t in "abcd"
    )
    database = Database(parse_url(url), timeout=1)
    with (
        pytest.raises(SourceError, match=r"timeout|max_statement_time|maximum statement execution"),
        database.transaction() as session,
    ):
        session.rows(endless)
    database.close()


def test_a_first_read_carries_on_after_a_failure_and_is_not_served_half_read(
    url, tmp_path, monkeypatch
):
    log_orders(url, 300, arrived=300)
    monkeypatch.setattr(Dialect, "batch_values", 240)
    monkeypatch.setattr(rebuild, "CHECKPOINT_SECONDS", 0)
    read, lows = Reader.read, []

    def flaky(self, session, selection):
        lows.append(selection.low)
        if len(lows) == 6:
            raise SourceError("the connection was lost")
        return read(self, session, selection)

    monkeypatch.setattr(Reader, "read", flaky)
    product = Product(tmp_path, url, model())
    product.run("once", "--at", NOW, status=1)
    assert "no cycle" in product.run("flags", "m", status=1).stderr
    attempted = len(lows)
    store(url, "actuals", [{"id": 0, "arrived_at": NOW, "actual": 303.0}])
    found = product.metrics(NOW + MINUTE)
    assert lows[attempted] is not None, "it started over"
    assert (found.value("scored_predictions", **WEEK), found.value("mae", **WEEK)) == (300, 2)


@pytest.mark.parametrize("blank", [None, ""])
def test_rows_without_an_id_are_read_in_batches_too(url, blank, tmp_path, monkeypatch):
    sizes, fetch = [], Session.columns

    def measured(*arguments):
        columns = fetch(*arguments)
        sizes.append(len(columns[0]))
        return columns

    monkeypatch.setattr(Session, "columns", measured)
    monkeypatch.setattr(Dialect, "batch_values", 400)
    ids, asked = [blank] * 990 + list("abcdefghij"), [NOW - n * MINUTE for n in range(1000)]
    store(url, "predictions", {"id": ids, "asked_at": asked, "predicted": 2.0})
    store(url, "actuals", {"id": ["a", blank], "arrived_at": NOW, "actual": 3.0})
    found = Product(tmp_path, url, model()).metrics(NOW)
    assert found.value("skipped_rows", window="7d", reason="no_id") == 991
    assert found.value("scored_predictions", **WEEK) == 1
    assert max(sizes) < 200
