"""A simulated bookstore, for trying the monitor with nothing to set up."""
