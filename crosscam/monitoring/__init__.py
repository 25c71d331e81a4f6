"""What a site measures about itself, for Prometheus."""
