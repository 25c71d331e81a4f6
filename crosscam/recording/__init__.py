"""Recording with neither the head nor Ray: a recorder fills a spool, and a camera empties it."""
