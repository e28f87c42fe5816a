"""The gains of the cuts through one column."""
