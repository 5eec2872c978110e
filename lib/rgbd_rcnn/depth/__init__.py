"""Depth encodings, and stacking them with colour."""
