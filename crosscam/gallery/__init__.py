"""A camera's sightings, on disk and in memory."""
