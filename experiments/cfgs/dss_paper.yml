# Song and Xiao, "Deep Sliding Shapes for Amodal 3D Object Detection in RGB-D Images". It goes with --solver models/DSS.
# It names every key of dss.yml, so that nothing of that recipe is left when it is laid over it.
CLASSES: [bathtub, bed, bookshelf, box, chair, counter, desk, door, dresser, garbage_bin, lamp, monitor, night_stand,
          pillow, sink, sofa, table, tv, toilet]
GEOMETRY: paper
SCHEDULE: solver
PROPOSAL:
  COLOUR: true
  POINT_DENSITY: 0.078125  # 0.005 points in a cubic centimetre
  PRE_NMS_TOP_N: 30000
  TOP_N: 2000
RECOGNITION:
  GRID: 30
  IMAGE: VGG16
  IMAGE_SIDE: 600
  BATCH_SIZE: 48  # eight of these make one step
  FRAMES_PER_BATCH: 12
  FG_FRACTION: 0.25
  AUGMENT: false
  YAW: false
  SVM: true
  PRUNING: true
  SCORE_THRESH: 0
  MAX_DETECTIONS: 6000
