"""Snapshots and flags as metrics, tables, JSON and CSV."""
