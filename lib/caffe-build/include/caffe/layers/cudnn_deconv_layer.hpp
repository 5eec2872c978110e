// Takes the place of Caffe's header of this name. One template serves both layers.
#include "caffe/layers/cudnn_conv_layer.hpp"
