"""The table, and a tree's rows with their sorted columns."""
