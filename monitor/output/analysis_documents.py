"""An analysis as JSON, for the command line and the API."""

from typing import Any

import msgspec

from monitor.instants import rfc3339

_TIMES = ("at", "since", "start", "end")


def analysis_document(part: object) -> dict[str, Any]:
    """Of an analysis, or any part of one."""
    return dict(_with_times(msgspec.to_builtins(part)))


def _with_times(node: Any) -> Any:
    if isinstance(node, list):
        return [_with_times(item) for item in node]
    if isinstance(node, dict):
        return {k: rfc3339(v) if k in _TIMES and v else _with_times(v) for k, v in node.items()}
    return node
