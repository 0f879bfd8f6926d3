"""Monitors regression models from the predictions and actuals logged in a SQL database."""
