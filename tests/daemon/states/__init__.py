"""A state of each schema version, as SQLite dumps it, holding what an upgrade must keep.

With each new migration, add its state: `python -m tests.daemon.states`. Never change an old one.
"""

from pathlib import Path

import numpy as np

from monitor.alerts.structure import Acceptance, Acknowledgement, Episode
from monitor.stats.training import Baseline, describe_numbers

FOLDER = Path(__file__).parent
AT = 1_780_000_000_000_000

BASELINE = Baseline(3, {"distance": describe_numbers(np.array([10.0, 500.0, 990.0]))})
EPISODE = Episode("m", "ModelBiased", "page", AT, "Predictions are too low.", ended_at=AT + 1)
ACKNOWLEDGEMENT = Acknowledgement("17", AT, "the carrier has been asked")
ACCEPTANCE = Acceptance("ModelErrorHigh", "", "", 1.5, AT, "winter")
