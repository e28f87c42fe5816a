"""Read, explain and ship a fitted tree."""
