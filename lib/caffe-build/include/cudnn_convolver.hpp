// Convolution through cuDNN 9, with the fastest algorithm for each shape.
#ifndef RGBD_RCNN_CUDNN_CONVOLVER_HPP_
#define RGBD_RCNN_CUDNN_CONVOLVER_HPP_

#include <algorithm>
#include <map>
#include <vector>

#include "caffe/blob.hpp"
#include "caffe/util/cudnn.hpp"

namespace caffe {

// All layers run on the default stream, so one handle and one workspace per device serve them all.
struct CuDNNContext {
  static constexpr size_t kWorkspaceLimit = size_t(512) << 20;

  cudnnHandle_t handle = nullptr;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;

  static CuDNNContext& Get() {
    thread_local std::map<int, CuDNNContext> contexts;
    int device;
    CUDA_CHECK(cudaGetDevice(&device));
    CuDNNContext& context = contexts[device];
    if (!context.handle) {
      size_t free_bytes, total_bytes;
      CUDNN_CHECK(cudnnCreate(&context.handle));
      CUDA_CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
      context.workspace_bytes = std::min(kWorkspaceLimit, free_bytes / 8);
      CUDA_CHECK(cudaMalloc(&context.workspace, context.workspace_bytes));
    }
    return context;
  }
};

// The three passes of y = x * w. Each pass times cuDNN's algorithms when it first meets a shape, so a net that
// only detects never searches for backward algorithms. The default math type admits TF32 tensor cores.
template <typename Dtype>
class CuDNNConvolver {
 public:
  CuDNNConvolver() {
    for (auto* tensor : {&x_, &y_, &bias_}) CUDNN_CHECK(cudnnCreateTensorDescriptor(tensor));
    CUDNN_CHECK(cudnnCreateFilterDescriptor(&w_));
    CUDNN_CHECK(cudnnCreateConvolutionDescriptor(&convolution_));
  }
  CuDNNConvolver(const CuDNNConvolver&) = delete;
  ~CuDNNConvolver() {
    for (auto tensor : {x_, y_, bias_}) cudnnDestroyTensorDescriptor(tensor);
    cudnnDestroyFilterDescriptor(w_);
    cudnnDestroyConvolutionDescriptor(convolution_);
  }

  // Shapes are (batch, channels, spatial axes...). `bias_channels` is x's or y's channel count.
  void Describe(const vector<int>& x, const vector<int>& w, const vector<int>& y, int bias_channels,
                const int* pad, const int* stride, const int* dilation, int groups) {
    vector<int> shapes = x;
    shapes.insert(shapes.end(), y.begin(), y.end());
    if (shapes == shapes_) return;
    shapes_ = shapes;
    w_shape_ = w;
    const int axes = x.size();
    CHECK_GE(axes, 4) << "cuDNN needs two spatial axes or more. Use 'engine: CAFFE'.";
    vector<int> bias(axes, 1);
    bias[1] = bias_channels;
    CUDNN_CHECK(cudnnSetTensorNdDescriptorEx(x_, CUDNN_TENSOR_NCHW, Type::type, axes, x.data()));
    CUDNN_CHECK(cudnnSetTensorNdDescriptorEx(y_, CUDNN_TENSOR_NCHW, Type::type, axes, y.data()));
    CUDNN_CHECK(cudnnSetTensorNdDescriptorEx(bias_, CUDNN_TENSOR_NCHW, Type::type, axes, bias.data()));
    CUDNN_CHECK(cudnnSetFilterNdDescriptor(w_, Type::type, CUDNN_TENSOR_NCHW, axes, w.data()));
    CUDNN_CHECK(cudnnSetConvolutionNdDescriptor(convolution_, axes - 2, pad, stride, dilation,
                                                CUDNN_CROSS_CORRELATION, Type::type));
    CUDNN_CHECK(cudnnSetConvolutionGroupCount(convolution_, groups));
  }

  void Forward(const Dtype* x, const Dtype* w, Dtype* y) {
    auto& c = CuDNNContext::Get();
    auto algorithm = Fastest(&forward_, [&](int* count, auto* timings) {
      return cudnnFindConvolutionForwardAlgorithmEx(c.handle, x_, x, w_, w, convolution_, y_, y, kMostTimings,
                                                    count, timings, c.workspace, c.workspace_bytes);
    });
    CUDNN_CHECK(cudnnConvolutionForward(c.handle, Type::one, x_, x, w_, w, convolution_, algorithm, c.workspace,
                                        c.workspace_bytes, Type::zero, y_, y));
  }

  void BackwardData(const Dtype* dy, const Dtype* w, Dtype* dx) {
    auto& c = CuDNNContext::Get();
    auto algorithm = Fastest(&backward_data_, [&](int* count, auto* timings) {
      return cudnnFindConvolutionBackwardDataAlgorithmEx(c.handle, w_, w, y_, dy, convolution_, x_, dx, kMostTimings,
                                                         count, timings, c.workspace, c.workspace_bytes);
    });
    CUDNN_CHECK(cudnnConvolutionBackwardData(c.handle, Type::one, w_, w, y_, dy, convolution_, algorithm,
                                             c.workspace, c.workspace_bytes, Type::zero, x_, dx));
  }

  // Adds to dw, as `iter_size` needs. The search overwrites its output, so it gets a scratch blob.
  void BackwardFilter(const Dtype* x, const Dtype* dy, Dtype* dw) {
    auto& c = CuDNNContext::Get();
    auto algorithm = Fastest(&backward_filter_, [&](int* count, auto* timings) {
      Blob<Dtype> scratch(w_shape_);
      return cudnnFindConvolutionBackwardFilterAlgorithmEx(c.handle, x_, x, y_, dy, convolution_, w_,
                                                           scratch.mutable_gpu_data(), kMostTimings, count, timings,
                                                           c.workspace, c.workspace_bytes);
    });
    CUDNN_CHECK(cudnnConvolutionBackwardFilter(c.handle, Type::one, x_, x, y_, dy, convolution_, algorithm,
                                               c.workspace, c.workspace_bytes, Type::one, w_, dw));
  }

  void AddBias(const Dtype* bias, bool to_x, Dtype* values) {
    CUDNN_CHECK(cudnnAddTensor(CuDNNContext::Get().handle, Type::one, bias_, bias, Type::one, to_x ? x_ : y_, values));
  }

 private:
  using Type = cudnn::dataType<Dtype>;
  static constexpr int kMostTimings = 16;

  template <typename Timing, typename Search>
  decltype(Timing::algo) Fastest(std::map<vector<int>, Timing>* known, Search search) {
    auto found = known->find(shapes_);
    if (found == known->end()) {
      Timing timings[kMostTimings];
      int count = 0;
      CUDNN_CHECK(cudnnSetConvolutionMathType(convolution_, CUDNN_DEFAULT_MATH));
      CUDNN_CHECK(search(&count, timings));
      const Timing* best = std::find_if(timings, timings + count, [](const Timing& timing) {
        return timing.status == CUDNN_STATUS_SUCCESS && timing.memory <= CuDNNContext::Get().workspace_bytes;
      });
      CHECK(best != timings + count) << "cuDNN has no algorithm for this convolution.";
      found = known->emplace(shapes_, *best).first;
    }
    CUDNN_CHECK(cudnnSetConvolutionMathType(convolution_, found->second.mathType));
    return found->second.algo;
  }

  cudnnTensorDescriptor_t x_, y_, bias_;
  cudnnFilterDescriptor_t w_;
  cudnnConvolutionDescriptor_t convolution_;
  vector<int> shapes_, w_shape_;
  std::map<vector<int>, cudnnConvolutionFwdAlgoPerf_t> forward_;
  std::map<vector<int>, cudnnConvolutionBwdDataAlgoPerf_t> backward_data_;
  std::map<vector<int>, cudnnConvolutionBwdFilterAlgoPerf_t> backward_filter_;
};

}  // namespace caffe

#endif  // RGBD_RCNN_CUDNN_CONVOLVER_HPP_
