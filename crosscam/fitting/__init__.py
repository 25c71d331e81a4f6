"""Learning a site model from sightings."""
