"""Rewrites the dashboards' JSON: `uv run python -m deploy.grafana.generate`."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from .health import health
from .model import model
from .overview import overview

FOLDER = Path(__file__).parents[1] / "dashboards"


def documents() -> dict[str, str]:
    """By file name."""
    encoder = JSONEncoder(sort_keys=True, indent=1, ensure_ascii=False)
    return {
        f"{build.__name__}.json": encoder.encode(build().build()) + "\n"
        for build in (overview, model, health)
    }


if __name__ == "__main__":
    for name, document in documents().items():
        (FOLDER / name).write_text(document, encoding="utf-8")
