"""A camera's sightings: the store that keeps them, and the index that searches scan."""
