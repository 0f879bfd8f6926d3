"""Keeps the secrets that the configuration holds out of everything that is shown or logged."""

from urllib.parse import quote, quote_plus

_secrets: frozenset[str] = frozenset()


def remember(secret: str) -> None:
    """Also as URLs and tracebacks spell it. One that has been rotated stays hidden."""
    global _secrets
    if secret:
        _secrets |= {secret, quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1]}


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def reason_of(error: Exception) -> str:
    """The first line of a database's error; the others quote the SQL."""
    return redact(str(getattr(error, "orig", None) or error)).strip().partition("\n")[0]
