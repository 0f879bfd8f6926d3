"""Reads the configuration file, and words its mistakes."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from monitor.config.schema import known_keys
from monitor.config.settings import Settings
from monitor.errors import ConfigError

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")
_SECRET_KEY = re.compile("source|state|password|alertmanager|external_url")


def load_settings(path: Path) -> Settings:
    return parse_settings(read_document(path), path)


def read_document(path: Path) -> dict[str, Any]:
    """The file as written, with its references to variables and files still in it."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"{path} is larger than the limit of 1 MB")
        document = YAML(typ="safe", pure=True).load(content)
    except OSError as error:
        hint = "name another file with --config, or write one with `model-monitor init URL`"
        raise ConfigError(f"cannot read {path}: {error.strerror}; {hint}") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise ConfigError(f"{path}, line {line}: {_syntax_mistake(error, content)}") from None
    except (YAMLError, RecursionError, ValueError) as error:
        raise ConfigError(f"{path} is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
    if not isinstance(document, dict):
        raise ConfigError(f"{path} must hold keys such as source and models")
    return document


def _syntax_mistake(error: MarkedYAMLError, content: bytes) -> str:
    """The parser's own message quotes the line, and any value in it, which may be a password."""
    problem = re.sub(r" with value.*| '.{3,}'", "", str(error.problem), flags=re.DOTALL)
    if "duplicate key" in problem:
        return f"{problem}; remove one"
    if r"'\t'" in problem:
        return "a tab is not allowed here; indent with spaces"
    if (at := content.find(":\N{NO-BREAK SPACE}".encode())) >= 0:
        line = len(content[: at + 1].splitlines())
        return f"{problem}; replace the no-break space on line {line} with an ordinary one"
    return f"{problem}; check the indentation, and put values with special characters in quotes"


def parse_settings(document: dict[str, Any], path: Path) -> Settings:
    folder = path.absolute().parent
    try:
        expanded = _expand(document, (), folder, count())
        return Settings.model_validate(expanded, context={"folder": folder})
    except ValidationError as invalid:
        mistakes = [_explain(error, document) for error in invalid.errors()]
    except ConfigError as error:
        mistakes = [str(error)]
    raise ConfigError("\n  ".join([f"{path} needs a change:", *mistakes[:20]]))


def _expand(value: Any, keys: tuple[Any, ...], folder: Path, seen: Iterator[int]) -> Any:
    if next(seen) > MAX_VALUES or len(keys) > 20:
        raise ConfigError(f"its aliases expand to over {MAX_VALUES:,} values or 20 levels")
    if isinstance(value, dict):
        return {key: _expand(item, (*keys, key), folder, seen) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, (*keys, at), folder, seen) for at, item in enumerate(value)]
    if isinstance(value, str):
        return _REFERENCE.sub(lambda found: _look_up(found, _dotted(keys), folder), value)
    return value


def _look_up(reference: re.Match[str], key: str, folder: Path) -> str:
    escaped, inside = reference.groups()
    if escaped:
        return reference[0][1:]
    name, has_default, default = inside.partition(":-")
    if name.startswith("file:"):
        return _file_text(folder / os.path.expandvars(name.removeprefix("file:")), key)
    if name not in os.environ and not has_default:
        raise ConfigError(f"{key}: set the environment variable {name}")
    return os.environ.get(name) or default


def _file_text(file: Path, key: str) -> str:
    try:
        with file.open(encoding="utf-8-sig") as opened:
            text = opened.read(MAX_BYTES + 1)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8")
        raise ConfigError(f"{key}: cannot read {file}: {reason}") from None
    if len(text) > MAX_BYTES:
        raise ConfigError(f"{key}: {file} is larger than the limit of 1 MB")
    return text.rstrip("\r\n")


def _dotted(keys: tuple[Any, ...]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def _explain(error: ErrorDetails, document: dict[str, Any]) -> str:
    keys = error["loc"]
    where = _dotted(keys) or "top level"
    if error["type"] == "extra_forbidden":
        close = get_close_matches(str(keys[-1]).lower(), known_keys() - {keys[-1]}, n=1)
        advice = f"did you mean {close[0]}?" if close else "remove it, or check its indentation"
        return f"{where}: unknown key; {advice}"
    if error["type"] == "missing":
        return f"{where}: missing; add it"
    advice = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    advice = re.sub(r"a valid dictionary.*", "a mapping of keys to values", advice)
    value = _as_written(document, keys)
    if isinstance(value, dict | list) or any(_SECRET_KEY.fullmatch(str(key)) for key in keys):
        return f"{where}: {advice}"
    return f"{where}: {'empty' if value is None else repr(value)[:80]} does not work; {advice}"


def _as_written(value: Any, keys: tuple[Any, ...]) -> Any:
    """Before expansion, so that what a variable or a file holds is never quoted."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key, value)
        elif isinstance(value, list) and isinstance(key, int):
            value = value[key]
    return value
