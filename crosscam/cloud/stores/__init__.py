"""What the cloud keeps on the head's disk. Every process of the cloud opens all of it."""
