"""The monitor's own database: the user's baselines and history, and a cache of summaries."""
