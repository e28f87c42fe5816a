"""A finished tree: its layout, routing, sweeps and checks."""
