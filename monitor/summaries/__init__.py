"""Mergeable summaries of each hour's rows: what they hold, how they are made and added up."""
