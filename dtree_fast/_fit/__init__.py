"""From parameters and encoded rows to a `Tree`."""
