"""Cases as a service: saving, changing, reopening and exporting them."""
