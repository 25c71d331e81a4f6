"""Turn images, recordings and streams into sightings."""
