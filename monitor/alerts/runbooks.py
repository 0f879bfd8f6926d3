"""The runbooks, which the daemon serves so that every alert has a link that works."""

import re
from functools import cache

from monitor.state.migrate import MIGRATIONS

# Like the migrations, inside the package in a wheel and beside it in a checkout.
_FILE = MIGRATIONS.parent / "docs" / "runbooks.md"


@cache
def runbooks_html() -> str:
    """A fragment in which each alert's heading has its lower-case name as its id."""
    from markdown_it import MarkdownIt

    html: str = MarkdownIt().render(_FILE.read_text(encoding="utf-8"))
    return re.sub(
        r"<h2>(\w+)</h2>", lambda name: f'<h2 id="{name[1].lower()}">{name[1]}</h2>', html
    )
