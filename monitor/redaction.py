"""Keeps the secrets that the configuration holds out of everything that is shown or logged."""

import re
from urllib.parse import quote, quote_plus

_COMMONPLACE = re.compile(r".{1,3}|[A-Za-z][a-z]{3,7}|\d{4,5}")
"""Such a secret occurs in messages by chance, and a blank there would give it away."""
_secrets: frozenset[str] = frozenset()


def remember(secret: str) -> None:
    """Also as URLs and tracebacks spell it. One that has been rotated stays hidden."""
    global _secrets
    if secret:
        _secrets |= {secret, quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1]}


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        if _COMMONPLACE.fullmatch(secret):
            text = _redact_as_password(text, re.escape(secret))
        else:
            text = text.replace(secret, "***")
    return text


def _redact_as_password(text: str, secret: str) -> str:
    """In a URL, as the value of an option, or as all of the text."""
    option = r"""(?:pass|pwd|secret|token|credential)\w*["']?[=:] ?["']?"""
    text = re.sub(rf"((?i:{option})){secret}(?!\w)", r"\1***", text)
    return re.sub(rf"(?<=:){secret}(?=@)|\A{secret}\Z", "***", text)


def reason_of(error: Exception) -> str:
    """The first line of a database's error; the others quote the SQL."""
    return redact(str(getattr(error, "orig", None) or error)).strip().partition("\n")[0]
