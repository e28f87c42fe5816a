"""The impurities."""
