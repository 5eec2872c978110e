import sys

from rgbd_rcnn.cli import main

if __name__ == "__main__":
    sys.exit(main())
