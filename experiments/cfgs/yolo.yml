# For the solvers in models/YOLO/: the augmentation of Redmon et al., and a warm-up, without which the loss diverges.
EXP_DIR: yolo
TRAIN:
  SCHEDULE: cosine
  ZOOM: [0.83, 1.2]
  SHIFT: 0.2
  COLOUR_JITTER: 0.4
TEST:
  SCORE_THRESH: 0.01
  NMS: 0.45
