"""Adapting a backbone to a site's own crops, with no labels. Start at `run.py`."""
