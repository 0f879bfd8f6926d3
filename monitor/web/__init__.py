"""The status page, its API and the report."""
