"""Song and Xiao's Deep Sliding Shapes: 3D boxes from one RGB-D frame."""
