"""CUDA twins of the kernels in `ops`, with the same arguments but device arrays. They share the per-element logic."""
