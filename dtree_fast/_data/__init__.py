"""From the user's table and targets to a schema and encoded rows."""
