"""The cameras' side of a search: scoring galleries, and bidding."""
