"""Saved searches, and their export."""
