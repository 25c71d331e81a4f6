"""The site model of a running site: which one is in use, and when to fit another."""
