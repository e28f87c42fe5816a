"""From the user's arrays and frames to encoded columns. `_data.encoding` is the entry point."""
