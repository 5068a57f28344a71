"""The files that hold findings: reports and baselines."""
