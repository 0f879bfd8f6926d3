"""However the same four orders are stored, in whichever database, the figures are the same."""

import uuid
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from monitor.source.dialects.base import Dialect
from tests.support.product import Product
from tests.support.tables import execute, model

# A week after New York's clocks went forward, so the 7d window starts before the change.
NOW = datetime(2026, 3, 14, 12, 20, tzinfo=UTC)
DAY, TICK = timedelta(days=1), timedelta(microseconds=1)
# Predicted, actual, and when it arrived: just inside and just outside each end of the window.
ORDERS = [(2, 3, NOW), (2, 9, NOW + TICK), (4, 1, NOW - 7 * DAY + TICK), (2, 20, NOW - 7 * DAY)]
TYPES = {
    "sqlite": {
        "time": "DATETIME",
        "zoned": "TEXT",
        "double": "REAL",
        "float": "REAL",
        "uuid": "TEXT",
        "json": "TEXT",
    },
    "postgresql": {
        "time": "TIMESTAMP",
        "zoned": "TIMESTAMPTZ",
        "double": "FLOAT8",
        "float": "REAL",
        "uuid": "UUID",
        "json": "JSONB",
    },
    "mariadb": {
        "time": "DATETIME(6)",
        "zoned": "TIMESTAMP(6) NULL",
        "double": "DOUBLE",
        "float": "FLOAT",
        "uuid": "UUID",
        "json": "JSON",
    },
}
TYPES["mysql"] = TYPES["mariadb"] | {"uuid": "CHAR(36)"}


def utc(moment):
    return f"{moment:%Y-%m-%d %H:%M:%S.%f}"


def in_zone(name):
    return lambda moment: utc(moment.astimezone(ZoneInfo(name)))


def epoch(per_second):
    return lambda moment: (moment - datetime(1970, 1, 1, tzinfo=UTC)) // TICK * per_second // 10**6


class Source:
    def __init__(self, url, folder):
        self.url, self.folder, self.scheme = url, folder, url.partition(":")[0]
        self.name = self.scheme.replace("mysql", "mariadb")  # they spell SQL alike

    def sql(self, *statements):
        spelt = (sql.format_map(TYPES[self.scheme]) for sql in statements)
        execute(
            self.url, *(sql.replace('"', "`") if self.name == "mariadb" else sql for sql in spelt)
        )

    def table(self, name, columns, rows):
        def literal(value):
            return (
                "NULL"
                if value is None
                else repr(value)
                if isinstance(value, int | float)
                else f"'{value}'"
            )

        self.sql(f"CREATE TABLE {name} ({columns})")
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        execute(self.url, f"INSERT INTO {name} VALUES {values}")

    def orders(
        self,
        ids=("INT", "INT"),
        id=(int, int),
        time="{time}",
        spell=utc,
        value="{double}",
        extra=None,
    ):
        """`extra` is one more column of the predictions, and its four values."""
        column, values = (f", {extra[0]}", [[v] for v in extra[1]]) if extra else ("", [[]] * 4)
        asked = [
            (id[0](n), spell(at - a * DAY), p, *values[n]) for n, (p, a, at) in enumerate(ORDERS)
        ]
        arrived = [(id[1](n), spell(at), a) for n, (_, a, at) in enumerate(ORDERS)]
        self.table("predictions", f"id {ids[0]}, asked_at {time}, predicted {value}{column}", asked)
        self.table("actuals", f"id {ids[1]}, arrived_at {time}, actual {value}", arrived)

    def one_table(self):
        rows = [(n, utc(at - a * DAY), p, utc(at), a) for n, (p, a, at) in enumerate(ORDERS)]
        columns = "id INT, asked_at {time}, predicted {double}, arrived_at {time}, actual {double}"
        self.table("predictions", columns, [*rows, (9, utc(NOW - DAY), 2, None, None)])

    def product(self, **settings):
        return Product(self.folder, self.url, model(**settings))

    def assert_figures(self, product=None, **settings):
        """On a first read, and again on a later cycle."""
        product = product or self.product(**settings)
        for _ in range(2):
            found = product.metrics(NOW)
            week = {"window": "7d", "subset": "all"}
            figures = [
                found.value(f"overall_{name}", **week)
                for name in ("scored_predictions", "mae", "bias")
            ]
            assert figures == pytest.approx([2, 2, 1])
            assert not any(count for _, count in found.select("skipped_rows"))
        return found


@pytest.fixture
def source(url, tmp_path, monkeypatch):
    monkeypatch.setattr(Dialect, "batch_values", 12)  # so that ids are also compared by range
    return Source(url, tmp_path)


def as_uuid(number):
    return uuid.uuid5(uuid.NAMESPACE_OID, str(number))


@pytest.mark.parametrize(
    ("types", "spell"),
    [
        (("BIGINT", "SMALLINT"), (int, int)),
        (("VARCHAR(9)", "INT"), (str, int)),
        (("INT", "VARCHAR(9)"), (int, str)),
        (("{double}", "INT"), (float, int)),
        (("DECIMAL(9, 2)", "VARCHAR(9)"), (int, str)),
        (("CHAR(9)", "VARCHAR(9)"), (str, str)),
        (("{uuid}", "{uuid}"), (as_uuid, as_uuid)),
        (("{uuid}", "VARCHAR(36)"), (as_uuid, as_uuid)),
        (("VARCHAR(9)",) * 2, (["aB", "Ab", "o''%s:x", "é ✓"].__getitem__,) * 2),
    ],
    ids=lambda value: "-".join(value) if isinstance(value[0], str) else "",
)
def test_ids(source, types, spell):
    source.orders(types, spell)
    source.assert_figures()


def test_ids_in_different_collations(source):
    collations = {
        "sqlite": ("NOCASE", "BINARY"),
        "postgresql": ('"C"', '"und-x-icu"'),
        "mariadb": ("utf8mb4_bin", "utf8mb4_unicode_ci"),
    }
    source.orders(
        [f"VARCHAR(9) COLLATE {name}" for name in collations[source.name]], ["aBcD".__getitem__] * 2
    )
    source.assert_figures()


def test_composite_ids(source):
    source.orders(id=[lambda n: n // 2] * 2, extra=("shop VARCHAR(9)", "abab"))
    source.sql(
        "ALTER TABLE actuals ADD store VARCHAR(9)",
        "UPDATE actuals SET store = CASE WHEN actual < 5 THEN 'a' ELSE 'b' END",
    )
    ids = {"predictions": {"id": ["shop", "id"]}, "actuals": {"id": ["store", "id"]}}
    product = source.product(**ids, outliers={"actual_above": 15})
    source.assert_figures(product)
    assert [flag["id"] for flag in product.flags("outlier")] == ["b,1"]


@pytest.mark.parametrize(
    ("type", "spell", "zone"),
    [
        ("{time}", in_zone("America/New_York"), "America/New_York"),
        ("{time}", in_zone("Asia/Kolkata"), "Asia/Kolkata"),
        ("VARCHAR(40)", utc, "UTC"),
        ("VARCHAR(40)", in_zone("America/New_York"), "America/New_York"),
        ("VARCHAR(40)", lambda at: f"{at:%Y-%m-%dT%H:%M:%S.%fZ}", "Asia/Kolkata"),
        ("VARCHAR(40)", lambda at: at.astimezone(ZoneInfo("America/St_Johns")).isoformat(), "UTC"),
        (
            "VARCHAR(40)",
            lambda at: f"{at.astimezone(ZoneInfo('Asia/Kolkata')):%Y-%m-%dT%H:%M:%S.%f%z}",
            "UTC",
        ),
        ("VARCHAR(40)", lambda at: in_zone("Asia/Tokyo")(at) + "+09", "UTC"),
        ("VARCHAR(40)", lambda at: utc(at) + " UTC", "Asia/Tokyo"),
        ("{double}", datetime.timestamp, "Asia/Kolkata"),
        ("BIGINT", epoch(10**6), "UTC"),
        ("BIGINT", epoch(10**9), "UTC"),
    ],
)
def test_times_to_the_microsecond(source, type, spell, zone):
    source.orders(time=type, spell=spell)
    source.assert_figures(timezone=zone)


@pytest.mark.parametrize(
    ("type", "spell"),
    [
        ("INT", epoch(1)),
        ("BIGINT", epoch(1000)),
        ("VARCHAR(20)", epoch(1)),
        ("DATE", datetime.date),
        ("VARCHAR(10)", datetime.date),
    ],
)
def test_coarser_times(source, type, spell):
    later = [0, 1, 1, 0]  # what was a tick later is now a day later
    times = [at + DAY * shift for (*_, at), shift in zip(ORDERS, later, strict=True)]
    source.table(
        "predictions",
        f"id INT, asked_at {type}, predicted INT",
        [(n, spell(NOW - 9 * DAY), o[0]) for n, o in enumerate(ORDERS)],
    )
    source.table(
        "actuals",
        f"id INT, arrived_at {type}, actual INT",
        [(n, spell(times[n]), o[1]) for n, o in enumerate(ORDERS)],
    )
    source.assert_figures()


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata"])
def test_the_zones_of_host_and_session_do_not_matter(source, zone, monkeypatch):
    monkeypatch.setenv("TZ", zone)
    monkeypatch.setenv("PGTZ", zone)
    # The test server for MariaDB is at +05:30, and takes no offset in a constant.
    source.orders(
        time="{zoned}", spell=in_zone("Asia/Kolkata") if source.name == "mariadb" else str
    )
    source.assert_figures(timezone="Europe/Berlin")


def test_an_hour_that_the_clocks_repeat_or_skip_is_read_alike_everywhere(source):
    rows = [(1, "2025-11-02 01:30:00", 1), (2, "2026-03-08 02:30:00", 1)]
    source.table("predictions", "id INT, asked_at {time}, predicted INT", rows)
    source.table(
        "actuals", "id INT, arrived_at {time}, actual INT", [(3, "2025-01-01 00:00:00", 1)]
    )
    product = source.product(timezone="America/New_York", history="200d", overdue={"after": "1d"})
    product.metrics(NOW)
    asked = [flag["predicted_at"] for flag in product.flags("overdue")]
    assert asked == ["2026-03-08T07:30:00Z", "2025-11-02T06:30:00Z"]


def test_unreadable_times_and_values_are_counted(source):
    source.orders(time="VARCHAR(40)", value="VARCHAR(9)")
    bad_times = ", ".join(
        f"(7, {time}, '1')"
        for time in ("NULL", "'soon'", "''", "'2026-13-01 00:00:00'", "'03/01/2026'")
    )
    bad_values = f"(8, '{utc(NOW)}', 'n/a'), (9, '{utc(NOW)}', '3 days')"
    source.sql(f"INSERT INTO predictions VALUES {bad_times}, {bad_values}")
    found = source.product().metrics(NOW)
    assert found.value("skipped_rows", window="7d", reason="no_time") == 5
    assert found.value("skipped_rows", window="7d", reason="invalid_prediction") == 2
    assert found.value("mae", window="7d", subset="all") == 2


@pytest.mark.parametrize("type", ["INT", "DECIMAL(9, 3)", "{float}", "VARCHAR(9)"])
def test_values(source, type):
    source.orders(value=type)
    source.assert_figures()


def test_a_32_bit_value_at_the_training_maximum_is_inside(source):
    source.orders(extra=("weight {float}", [0.1, 0.1, 0.100001, 0.03]))
    product = source.product(features=["weight"])
    product.baseline(pd.DataFrame({"weight": [0.03, 0.1]}))
    source.assert_figures(product)
    assert [flag["id"] for flag in product.flags("out_of_range")] == ["2"]


def test_integer_codes_can_be_categories(source):
    source.orders(extra=("depot INT", [1, 2, 3, None]))
    product = source.product(features=["depot"], categorical=["depot"])
    product.baseline(pd.DataFrame({"depot": [1, 3]}))
    source.assert_figures(product)
    assert [(flag["id"], flag["value"]) for flag in product.flags("out_of_range")] == [("1", "2")]


@pytest.mark.parametrize(
    ("column", "values", "by", "labels"),
    [
        ("BOOLEAN", [True, None, False, None], "x", {"true", "false"}),
        ("INT", [7, 0, None, 0], "x", {"7", "(null)"}),
        ("{double}", [7.0, 0, 0.25, 0], "x", {"7", "0.25"}),
        ("DECIMAL(9, 3)", [7, 0, 0.25, 0], "x", {"7", "0.25"}),
        ("VARCHAR(9)", ["a", "", "A", ""], "x", {"a", "A"}),
        ("DATE", ["2026-01-02", None, "2026-01-03", None], "x", {"2026-01-02", "2026-01-03"}),
        ("{double}", [10, 0, -1, 0], {"column": "x", "bins": [0, 10, 20.5]}, {"10..20.5", "<0"}),
        ("INT", [0] * 4, {"column": "asked_at", "part": "hour"}, {"21"}),
        ("INT", [0] * 4, {"column": "asked_at", "part": "weekday"}, {"Wed", "Fri"}),
    ],
)
def test_segment_labels(source, column, values, by, labels):
    source.orders(extra=(f"x {column}", values), spell=in_zone("Asia/Tokyo"))
    found = source.assert_figures(segments={"by": [by]}, timezone="Asia/Tokyo")
    assert {series["value"] for series, _ in found.select("segment_mae", window="7d")} == labels


def test_views_schemas_and_awkward_names(source):
    source.orders()
    schema = {"sqlite": "main", "postgresql": "other", "mariadb": source.url.rpartition("/")[2]}[
        source.name
    ]
    source.sql(
        *["CREATE SCHEMA other"] * (source.name == "postgresql"),
        f'CREATE VIEW {schema}."Order Log" AS SELECT id AS "order", asked_at AS "Asked At",'
        ' predicted AS "100% select" FROM predictions',
    )
    names = {
        "table": f"{schema}.Order Log",
        "id": "order",
        "time": "Asked At",
        "value": "100% select",
    }
    source.assert_figures(predictions=names, actuals={"value": "ACTUAL"})


def test_expressions_and_json(source):
    source.orders(
        extra=("payload {json}", [f'{{"kg": {kg}, "to": "a:b"}}' for kg in (1, 2, 30, 4)])
    )
    extract = "payload ->> '{}'" if source.name == "postgresql" else "json_extract(payload, '$.{}')"
    product = source.product(
        predictions={
            "value": "predicted * 2 - predicted",
            "columns": {"kg": extract.format("kg"), "twice": "id * 2"},
        },
        features=["kg"],
        segments={"where": {"later": "twice > 3 AND ':a' LIKE '%:a' -- a comment"}},
    )
    product.baseline(pd.DataFrame({"kg": [1, 10]}))
    found = source.assert_figures(product)
    assert found.value("segment_mae", window="7d", subset="all", segment="later") == 3
    assert [flag["value"] for flag in product.flags("out_of_range")] == [30]


@pytest.mark.parametrize("actuals", [{}, {"time": None, "arrival": "elapsed"}])
def test_one_table_filled_in_later(source, actuals):
    source.one_table()
    product = source.product(actuals={"table": None, "id": None} | actuals)
    assert source.assert_figures(product).value("ids", window="7d", state="pending") == 1
    source.sql(f"UPDATE predictions SET actual = 1, arrived_at = '{utc(NOW)}' WHERE id = 9")
    assert product.metrics(NOW).value("scored_predictions", window="7d", subset="all") == 3


def test_an_actual_that_is_the_difference_of_two_times(source):
    source.one_table()
    elapsed = {
        "sqlite": "julianday(arrived_at) - julianday(asked_at)",
        "postgresql": "arrived_at - asked_at",
        "mariadb": "TIMESTAMPDIFF(SECOND, asked_at, arrived_at) / 86400e0",
    }
    source.assert_figures(actuals={"table": None, "value": elapsed[source.name]})


def test_two_tables_without_an_arrival_time(source):
    source.orders()
    source.assert_figures(actuals={"time": None, "arrival": "elapsed"})
    product = source.product(actuals={"time": None, "arrival": "prediction"})
    source.sql("DELETE FROM actuals WHERE id = 0")
    found = product.metrics(NOW)
    assert found.value("ids", window="7d", state="pending") == 1
    assert found.value("scored_predictions", window="7d", subset="all") == 0
    assert found.value("scored_predictions", window="30d", subset="all") == 3


def test_cancellations_and_scans_from_a_joined_table(source):
    source.orders()
    stuck = ", ".join(f"({n}, '{utc(NOW - 6 * DAY)}', 2)" for n in (5, 6, 7))
    source.sql(f"INSERT INTO predictions VALUES {stuck}")
    scans = [
        (5, "cancelled", None),
        (6, "moving", utc(NOW - DAY)),
        (7, "moving", utc(NOW - 5.5 * DAY)),
    ]
    source.table("tracking", "parcel INT, status VARCHAR(9), scanned_at {time}", scans)
    query = "SELECT p.*, status, scanned_at FROM predictions p LEFT JOIN tracking ON parcel = id;"
    joined = {
        "table": None,
        "query": query,
        "cancelled": "status = 'cancelled'",
        "last_activity": "scanned_at",
    }
    product = source.product(predictions=joined, overdue={"idle": "5d"})
    source.assert_figures(product)
    assert {flag["id"] for flag in product.flags("overdue")} == {"1", "7"}
    source.sql("UPDATE tracking SET status = 'cancelled' WHERE parcel = 7")
    assert product.metrics(NOW).value("overdue") == 1


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (
            {"predictions": {"value": "predicte"}},
            "predictions.value: there is no column predicte; did you mean predicted?",
        ),
        ({"actuals": {"table": "nowhere"}}, "actuals.table"),
        ({"segments": {"where": {"big": "size > 3"}}}, "segments.where.big"),
        ({"features": ["colour"]}, "no column colour"),
    ],
)
def test_a_mistyped_name_is_named(source, settings, named):
    source.orders()
    assert named in source.product(**settings).run("once", status=2).stderr


def test_integers_corrected_in_a_batch_with_one_timestamp(source):
    rows = [(n, utc(NOW - DAY), 0) for n in (10, 11)]
    source.table("predictions", "id INT, asked_at {time}, predicted INT", rows)
    source.table("actuals", "id INT, arrived_at {time}, actual INT", rows)
    product = source.product()
    for table, column, mae in (("actuals", "actual", 1), ("predictions", "predicted", 0)):
        product.metrics(NOW)
        source.sql(f"UPDATE {table} SET {column} = 1")
        assert product.metrics(NOW).value("mae", window="7d", subset="all") == mae


def test_a_borrowed_time_is_that_of_the_first_live_prediction(source):
    source.orders()
    strays = ", ".join(f"({n}, NULL, 1)" for n in range(100, 130))
    source.sql(
        f"INSERT INTO predictions VALUES (0, '{utc(NOW - 9 * DAY)}', -1), (3, '{utc(NOW)}', -1)",
        f"INSERT INTO actuals VALUES {strays}",
    )
    product = source.product(
        predictions={"shadow": "predicted < 0"}, actuals={"time": None, "arrival": "prediction"}
    )
    found = product.metrics(NOW)
    assert found.value("overall_scored_predictions", window="1d", subset="all") == 0
    assert found.value("overall_scored_predictions", window="7d", subset="all") == 1
    assert found.value("skipped_rows", window="7d", reason="no_prediction") == 30
    assert found.value("data_problems") == 0, "actuals of unknown age are no sign of a fault"


def test_what_only_sqlite_can_hold(sqlite_url, tmp_path):
    """Epoch text in an untyped column, booleans as words, and text that is not UTF-8."""
    source = Source(sqlite_url, tmp_path)
    spell = epoch(10**6)
    source.orders(time="", spell=lambda at: str(spell(at)), extra=("city TEXT", "abcd"))
    source.sql(
        "UPDATE predictions SET city = CAST(x'4dfc6e' AS TEXT)",
        "ALTER TABLE predictions ADD gone BOOLEAN DEFAULT 'true'",
    )
    found = source.assert_figures(predictions={"cancelled": "gone"}, segments={"by": ["city"]})
    assert found.value("segment_mae", window="7d", subset="all", value="M\\xfcn") == 2
    assert found.value("ids", window="30d", state="cancelled") == 1
