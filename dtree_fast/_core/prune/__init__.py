"""The pruners' inner loops."""
