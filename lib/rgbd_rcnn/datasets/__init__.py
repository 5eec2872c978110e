"""Readers of labelled RGB-D data sets."""
