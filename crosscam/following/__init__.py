"""Following a target live: the search waits at the cameras, which offer what is likely."""
