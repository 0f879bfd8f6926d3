"""The long-running process: it schedules cycles and serves their results."""
