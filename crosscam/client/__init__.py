"""The HTTP API's request and reply models, and a typed client for them."""
