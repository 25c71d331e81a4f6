"""How objects move between cameras: DaCM and frequency statistics."""
