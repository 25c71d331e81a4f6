"""Follows as a service: their terms, their place at the cameras, and their alerts."""
