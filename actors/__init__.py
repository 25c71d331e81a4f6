"""Thin Ray actors around the library."""
