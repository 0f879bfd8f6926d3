"""Keeps the secrets that the configuration holds out of everything that is shown or logged."""

from urllib.parse import quote

_secrets: frozenset[str] = frozenset()


def remember(secret: str) -> None:
    global _secrets
    if secret:
        _secrets |= {secret, quote(secret, safe="")}


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
