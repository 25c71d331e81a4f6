"""Find one person or vehicle across a camera network without centralising footage."""
