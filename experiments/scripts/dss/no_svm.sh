#!/bin/sh
# Deep Sliding Shapes: the softmax in place of the SVMs.
# Usage: no_svm.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.SVM false
