# Haluza, "Detection and Localization of Texture-less Objects with Deep Neural Networks": py-faster-rcnn's
# end-to-end settings, with the thesis' depth ranges and its NMS across classes.
# It names every key of default.yml, so that nothing of that recipe is left when it is laid over it.
EXP_DIR: thesis
DEPTH_RANGE: thesis
ANCHOR_SCALES: [8, 16, 32]
TRAIN:
  SCHEDULE: solver
  SCALES: [600]
  MAX_SIZE: 1000
  CROP_SIZE: null
  ZOOM: [1, 1]
  COLOUR_JITTER: 0
  PARTIAL_LABELS: false
  SNAPSHOT_ITERS: 10000
  BATCH_SIZE: 128
  FG_FRACTION: 0.25
  JITTERED_BOXES: 0
  SHARED_BOXES: false
  RPN_ALLOWED_BORDER: 0
  RPN_POSITIVE_OVERLAP: 0.7
  RPN_MIN_SIZE: 16
  RPN_PRE_NMS_TOP_N: 12000
  RPN_POST_NMS_TOP_N: 2000
TEST:
  PRECISION: float32
  USE_SIZES: false
  SCALES: [600]
  MAX_SIZE: 1000
  RPN_MIN_SIZE: 16
  RPN_PRE_NMS_TOP_N: 6000
  RPN_POST_NMS_TOP_N: 300
  SCORE_THRESH: 0
  MAX_DETECTIONS: 100
  NMS_ACROSS_CLASSES: true
  NMS: 0.7
