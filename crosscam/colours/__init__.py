"""Search by description: naming the colours of crops, and reading those from embeddings."""
