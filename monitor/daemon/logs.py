"""The daemon's log. Every line passes through redaction, whichever library wrote it."""

import json
import logging
import re
import threading

from monitor import instants
from monitor.redaction import redact

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record))

    def fields(self, record: logging.LogRecord) -> dict[str, str]:
        fields = {
            "time": f"{instants.to_datetime(instants.now()):%FT%T.%f}"[:-3] + "Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        if model := getattr(record, "model", None):
            fields["model"] = model
        if record.exc_info:
            fields["traceback"] = redact(self.formatException(record.exc_info))
        return fields


class _Text(_Json):
    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        about = f"{fields['model']}: " if "model" in fields else ""
        line = f"{fields['time']} {record.levelname} {about}{fields['message']}"
        entry = "\n".join(filter(None, [line, fields.get("traceback")]))
        # Errors quote the user's data, which must neither pass for an entry nor drive a terminal.
        return _CONTROL.sub("?", entry).replace("\n", "\n  ")


def formatter(form: str) -> logging.Formatter:
    return _Json() if form == "json" else _Text()


def configure_logging(form: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(form))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("monitor").setLevel(logging.INFO)
    for chatty in ("apscheduler", "waitress.queue"):  # they warn of every skipped run or wait
        logging.getLogger(chatty).setLevel(logging.ERROR)
    threading.excepthook = lambda crash: logging.getLogger(__name__).error(
        "a thread failed", exc_info=crash.exc_value
    )
