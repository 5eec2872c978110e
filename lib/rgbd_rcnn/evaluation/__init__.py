"""Matching detections to ground truth, and the scores that follow."""
