"""One module for each kind of alert. A condition is a pure function of a `Scene`."""
