import pytest

from monitor.config.values import describe_url, parse_url
from monitor.redaction import redact


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("postgres://me:plain-words@db:5432/shop", "plain-words"),
        ("postgresql://me:raw@sign/and:more@db:5432/shop?sslmode=require", "raw@sign/and:more"),
        ("postgresql+psycopg2://me:en%40coded@db:5432/shop", "en@coded"),
        ("postgresql://me@db:5432/shop?password=tail@22", "tail@22"),
        ("postgresql://db:5432/shop?user=me@corp&password=both@sides", "both@sides"),
    ],
)
def test_no_part_of_a_password_is_taken_for_the_address(text, password):
    url = parse_url(text)
    assert describe_url(url) == "postgresql://db:5432/shop"
    assert (url.password or url.query["password"]) == password
    assert redact(f"it was {password}") == "it was ***"


def test_a_sqlite_path_may_hold_a_colon_and_an_at_sign():
    assert parse_url("sqlite:////data/a:b@c.db").database == "/data/a:b@c.db"


@pytest.mark.parametrize("password", ["p@ss?ab=cd", "1234?ab=cd"])
def test_a_password_that_looks_like_options_is_refused(password):
    with pytest.raises(ValueError, match="percent-encoded"):
        parse_url(f"postgresql://me:{password}@db/shop")
