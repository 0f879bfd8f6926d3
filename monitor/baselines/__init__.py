"""Makes baselines from training rows: in files, in DataFrames or in the source."""
