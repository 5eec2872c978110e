"""Training, run folders and detection."""
