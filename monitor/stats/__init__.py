"""Pure functions on arrays: no I/O and no clock."""
