"""Searches as a service: requests, the round loop, and what is kept between rounds."""
