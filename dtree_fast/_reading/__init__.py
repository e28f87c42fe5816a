"""From the user's arrays and frames to encoded columns. `dtree_fast._data` is the entry point."""
