"""What the page, the API and the report show, drawn from the summaries."""
