"""Getting the thesis' data sets and weights."""
