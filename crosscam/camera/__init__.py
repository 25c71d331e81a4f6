"""The camera side of a site, without Ray: galleries, their backbone and their sources."""
