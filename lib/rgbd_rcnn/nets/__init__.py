"""Building, fitting and initialising Caffe nets."""
