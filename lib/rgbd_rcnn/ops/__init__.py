"""Array functions that know nothing of Caffe or of files."""
