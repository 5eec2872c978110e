# The recipe that train_dss.py uses when it is given no solver. docs/3d.md explains each key.
GEOMETRY: auto
SCHEDULE: cosine
PROPOSAL:
  COLOUR: false
  POINT_DENSITY: 0.5
  PRE_NMS_TOP_N: 3000
  TOP_N: 200
RECOGNITION:
  GRID: 20
  IMAGE: ResNet18
  IMAGE_SIDE: 480
  BATCH_SIZE: 48
  FRAMES_PER_BATCH: 6
  FG_FRACTION: 0.6
  AUGMENT: true
  YAW: true
  SVM: false
  PRUNING: false
  SCORE_THRESH: 0.01
  MAX_DETECTIONS: 100
