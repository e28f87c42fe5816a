"""Pictures of a tree: what each node shows, where it stands, and the files that hold it."""
