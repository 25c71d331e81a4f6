"""The round loop, and the scoring and allocation that it drives."""
