"""Where a model is wrong, what has changed, which version is better, and how bad it is now."""
