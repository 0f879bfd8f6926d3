"""NannyML's direct loss estimation, for `benchmarks.estimate`, in an environment of its own.

Takes a folder of reference-N.csv and recent-N.csv files, and writes estimates.json there.
"""

import json
import os
import sys
from pathlib import Path

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"

import nannyml
import pandas as pd


def estimate(reference: pd.DataFrame, recent: pd.DataFrame) -> dict[str, float]:
    """For each window. A column of `recent` says which of its rows are in that window."""
    features = [name for name in reference if name not in ("predicted", "actual")]
    fitted = nannyml.DLE(features, "predicted", "actual", metrics=["mae"], chunk_number=1)
    fitted.fit(reference)
    found = {}
    for window in (name for name in recent if name not in reference):
        result = fitted.estimate(recent[recent[window]].reset_index(drop=True))
        found[window] = float(result.filter(period="analysis").to_df()["mae", "value"].iloc[-1])
        fitted.result = fitted.result.filter(period="reference")
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    estimates = {
        file.stem.removeprefix("recent-"): estimate(
            pd.read_csv(folder / file.name.replace("recent", "reference")), pd.read_csv(file)
        )
        for file in folder.glob("recent-*.csv")
    }
    (folder / "estimates.json").write_text(json.dumps(estimates))
