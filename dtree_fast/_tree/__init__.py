"""The arrays behind a `Tree`, and their checks."""
