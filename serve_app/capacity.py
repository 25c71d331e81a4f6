"""How much the site takes on at once. Past any of these, a request gets a quick 503."""

#: Requests that one replica works on.
MOST_ONGOING = 32
#: How many of those may be batches of sightings. The other places are kept for searches.
MOST_BATCHES = 16
#: Requests that may wait for a place on any replica.
MOST_QUEUED = 64
