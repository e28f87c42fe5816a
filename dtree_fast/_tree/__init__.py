"""The arrays behind a `Tree`, and how they are built, checked and stored."""
