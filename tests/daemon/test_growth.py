"""The state stops growing once it holds a whole history."""

import sqlite3
from contextlib import closing

from tests.alerts.logs import DAY, END, monitor, orders


def stored_bytes(product):
    with closing(sqlite3.connect(product.folder / "monitor.db")) as state:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return state.execute(query).fetchone()[0]


def test_old_summaries_and_flags_make_room_for_new_ones(tmp_path):
    rows = orders(days=48)
    rows.loc[rows.id % 10 == 0, "actual"] = None
    rules = {"outliers": {"actual_above": 11}, "overdue": {"after": "1d"}}
    product = monitor(tmp_path, rows, history="8d", segments={"by": ["carrier"]}, **rules)
    sizes = {}
    for day in range(2, 49, 2):
        product.metrics(END - (48 - day) * DAY)
        sizes[day] = stored_bytes(product)
    assert sizes[2] < 0.6 * sizes[12], "it grows at first"
    assert sizes[48] < 1.1 * sizes[12]
    assert len(product.flags("overdue")) < 0.2 * rows.actual.isna().sum()
