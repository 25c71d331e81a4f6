"""Keeping one machine of a cluster running: Ray, and on the head the site too."""
