"""The configuration file: what it may hold, and how it is read."""
