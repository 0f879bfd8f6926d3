"""What the names of tables and columns hint at."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


class Hint:
    """Words, each of which matches whole unless it ends in a star."""

    def __init__(self, words: str) -> None:
        self._pattern = re.compile("|".join(words.replace("*", ".*").split()))

    def __call__(self, name: str) -> bool:
        return any(map(self._pattern.fullmatch, words_of(name)))


PREDICTED = Hint(
    "pred preds predict* forecast* estimat* est eta etas expected yhat hat quot* promised"
    " inference* score scores scored scoring output* valuation* projected"
)
BOUND = Hint("lower upper low high min max lo hi std stddev variance confidence ci")
ACTUAL = Hint(
    "actual* true truth observed real realized realised label* outcome* final measured sold target"
)
OUTCOME = Hint(
    "actual* truth observ* label* outcome* result* deliver* arriv* land* complet* finish* sale"
    " sales sold closed closing* resolved settle* paid measur* reading* received dropoff end ended"
)
ERROR = Hint("error* err residual* diff mae mse rmse loss latency")
FILLER = Hint("pred preds predict* inference* actual* log logs table tbl ml model value y")
TRAINING = Hint("train*")
SIDE_TABLE = Hint("train* test holdout validation backup bak archive* old tmp temp staging copy")
_ID = Hint("id uuid guid key ref reference no nr num number pk")
TIME = Hint("at time ts timestamp datetime date day on epoch created when")
LOGGED = Hint("created logged inserted recorded request* asked made issued run ts timestamp")
CHANGED = Hint("updated modified deleted loaded synced cancel*")
STARTED = Hint("start* begin began ordered placed shipped pickup opened listed")
PLANNED = Hint("target due deadline scheduled planned for promised expected eta")
ABILITY = Hint("can free allow* policy cancellable cancelable")
RATING = Hint("credit risk review quality")
"""These scores are inputs."""
SHADOW = Hint("shadow")
CANCELLED = Hint("cancel* void* abort* withdrawn")
STATUS = Hint("status state stage")
_CODE = Hint("id code type kind class tier zone region category group level priority zip postcode")
_CALENDAR = Hint("year month week")
_PERSONAL = Hint(
    "email mail phone mobile address ip password secret token ssn iban card birth* dob surname"
    " firstname lastname username note notes comment*"
)
_PERSON = Hint("user customer client patient employee driver courier agent first last full")
_NAME = Hint("name id login")

_UNITS = {
    "days": "days",
    "hours": "hours hrs",
    "minutes": "minutes mins",
    "seconds": "seconds secs sec s",
    "ms": "ms millis milliseconds",
    "weeks": "weeks",
    **{unit: unit.lower() for unit in ("USD", "EUR", "GBP", "cents", "kWh", "MW", "kg", "km")},
    "units": "units",
}


def unit_in(name: str) -> str | None:
    """A final "min" is taken for minutes; anywhere else it is more likely a minimum."""
    name = re.sub(r"(?i)(?<=[a-z]_)min$", "minutes", name)
    return next((unit for unit, spellings in _UNITS.items() if Hint(spellings)(name)), None)


def subject_of(name: str) -> set[str]:
    """What a predicted value is of: delivery and days, for predicted_delivery_days."""
    return {word for word in words_of(name) if not PREDICTED(word)}


def is_personal(name: str) -> bool:
    return _PERSONAL(name) or (_PERSON(name) and _NAME(name))


def refers_to(column: str, table: str) -> bool:
    """As order_id does to the table orders."""
    *start, last = words_of(column) or [""]
    return (
        bool(start)
        and last == "id"
        and any(w.startswith(start[-1][:-1] or "?") for w in words_of(table))
    )


def is_id(name: str) -> bool:
    """By its last word, so that order_no is an id and num_items is not."""
    return _ID("".join(words_of(name)[-1:]))


def is_code(name: str) -> bool:
    return _CODE("".join(words_of(name)[-1:]))


def is_calendar(name: str) -> bool:
    return len(words_of(name)) == 1 and _CALENDAR(name)


def is_status(name: str) -> bool:
    """A state on its own is more often a place."""
    return STATUS(name) and name.lower() != "state"


def is_version(name: str) -> bool:
    """Not app_version, nor car_model."""
    spelt = "".join(words_of(name))
    return bool(re.fullmatch(r"(ml)?(model(version|ver|name|id|tag)?|version)", spelt))
