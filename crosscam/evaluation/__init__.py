"""Replay of labelled sightings through the round loop, and the metrics of the result."""
