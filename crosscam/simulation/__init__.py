"""A seeded simulator of walkers on a network of cameras."""
