"""Memory, bits and vector lanes."""
