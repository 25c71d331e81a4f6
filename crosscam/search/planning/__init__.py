"""The cloud's side of a search: what to ask of which cameras, and what the bids mean."""
