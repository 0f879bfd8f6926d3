"""One cycle: bring a model's summaries level with the source, then draw a snapshot from them."""
