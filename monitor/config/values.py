"""The kinds of value that the configuration is made of."""

import re
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PlainSerializer,
    PlainValidator,
    SecretStr,
    StringConstraints,
    WithJsonSchema,
)
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from monitor import redaction
from monitor.instants import DAY, HOUR, MINUTE, SECOND, WEEK


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

_SUFFIXES = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_DURATION = r"(\d+(?:\.\d+)?) ?([wdhms])"
_LONGEST = 3660 * DAY


class Span(int):
    """A length of time in microseconds that prints as the user spelt it."""

    text: str

    @classmethod
    def parse(cls, text: object) -> Self:
        text = str(text).strip()
        if not re.fullmatch(f"(?:{_DURATION} ?)+", text):
            raise ValueError("write a number and a unit (s, m, h, d or w), such as 90s or 7d")
        parts = re.findall(_DURATION, text)
        length = sum(float(number) * _SUFFIXES[suffix] for number, suffix in parts)
        if length > _LONGEST:
            raise ValueError("use at most 3660d")
        span = cls(round(length))
        span.text = text
        return span

    @classmethod
    def parse_positive(cls, text: object) -> Self:
        if (span := cls.parse(text)) < SECOND:
            raise ValueError("use at least 1s")
        return span

    def __str__(self) -> str:
        return self.text

    def __format__(self, spec: str) -> str:
        return format(self.text, spec)

    @property
    def seconds(self) -> float:
        return self / SECOND


_AS_DURATION = WithJsonSchema({"type": "string", "examples": ["90s", "7d"]})
Duration = Annotated[Span, PlainValidator(Span.parse_positive), PlainSerializer(str), _AS_DURATION]
Delay = Annotated[Span, PlainValidator(Span.parse), PlainSerializer(str), _AS_DURATION]

_TIME_UNITS = {
    WEEK: ("w", "week", "weeks"),
    DAY: ("d", "day", "days"),
    HOUR: ("h", "hr", "hrs", "hour", "hours"),
    MINUTE: ("min", "mins", "minute", "minutes"),
    SECOND: ("s", "sec", "secs", "second", "seconds"),
    SECOND // 1000: ("ms", "millisecond", "milliseconds"),
}


def length_of_unit(unit: str) -> int | None:
    """Microseconds in one `unit`, or None when it is not a time."""
    return next((size for size, names in _TIME_UNITS.items() if unit.lower() in names), None)


_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
    "trino": "trino",
}
_OPTIONS = re.compile(r"(?=\?\w+=)")
# The password runs to the last @ before the options, so that a raw @ or / in it stays in it.
_CREDENTIALS = re.compile(r"([\w+]+://[^:/]*):(.*)(@.*)", re.DOTALL)
_SECRET_OPTION = re.compile("pass|pwd|secret|token|credential", re.IGNORECASE)


def parse_url(text: object) -> URL:
    """Whichever driver the URL names, the one that the monitor is tested with is used."""
    if isinstance(text, URL):
        return text
    (address, *options), password = _OPTIONS.split(str(text).strip(), maxsplit=1), None
    if found := _CREDENTIALS.fullmatch(address):
        address, password = found[1] + found[3], unquote(found[2])
        redaction.remember(password)
    try:
        if "@" in "".join(options) and address.count("/") < 3:
            raise ValueError("the options may be the end of a password")
        url = make_url(address + "".join(options).replace("@", "%40"))
    except (ArgumentError, ValueError):
        raise ValueError(
            "write a URL such as postgresql://user@host/database or sqlite:///file.db,"
            " with special characters in the password percent-encoded"
        ) from None
    for option, values in url.normalized_query.items():
        if _SECRET_OPTION.search(option):
            for value in values:
                redaction.remember(value)
    if (driver := _DRIVERS.get(url.get_backend_name())) is None:
        raise ValueError("start the URL with postgresql, mysql, mariadb, sqlite or trino")
    return url.set(drivername=driver, password=password)


def describe_url(url: URL) -> str:
    """Where the URL points, without credentials or options."""
    if url.drivername == "sqlite":
        return str(url.database)
    host = f"{url.host or ''}:{url.port}" if url.port else url.host or ""
    return f"{url.get_backend_name()}://{host}/{url.database or ''}"


DatabaseUrl = Annotated[
    URL,
    PlainValidator(parse_url),
    PlainSerializer(describe_url),
    WithJsonSchema({"type": "string"}),
]


def _secret(password: SecretStr) -> SecretStr:
    redaction.remember(password.get_secret_value())
    return password


def _web_url(url: HttpUrl) -> HttpUrl:
    redaction.remember(unquote(url.password or ""))
    return url


Password = Annotated[SecretStr, Field(min_length=8), AfterValidator(_secret)]
WebUrl = Annotated[HttpUrl, AfterValidator(_web_url)]


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_endpoint(text: Any) -> Endpoint:
    host, _, port = str(text).rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write host:port, such as 127.0.0.1:10311 or 0.0.0.0:10311")
    return Endpoint(host.strip("[]"), int(port))


Address = Annotated[
    Endpoint,
    PlainValidator(parse_endpoint),
    PlainSerializer(str),
    WithJsonSchema({"type": "string"}),
]
