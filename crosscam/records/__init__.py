"""Sightings, and the tables that carry them."""
