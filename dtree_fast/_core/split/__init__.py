"""The splitter: the best split of one node, and its children's rows."""
