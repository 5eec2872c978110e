// Takes the place of Caffe's header of this name, whose layer calls functions that cuDNN 8 removed.
#ifndef RGBD_RCNN_CUDNN_CONV_LAYER_HPP_
#define RGBD_RCNN_CUDNN_CONV_LAYER_HPP_

#include <type_traits>

#include "caffe/layers/conv_layer.hpp"
#include "caffe/layers/deconv_layer.hpp"
#include "cudnn_convolver.hpp"

namespace caffe {

// Deconvolution is convolution with the forward and backward-data passes exchanged.
template <typename Dtype, typename Base>
class CuDNNConvolvingLayer : public Base {
 public:
  explicit CuDNNConvolvingLayer(const LayerParameter& param) : Base(param) {}

 protected:
  using Blobs = vector<Blob<Dtype>*>;
  static constexpr bool kTransposed = std::is_same_v<Base, DeconvolutionLayer<Dtype>>;

  bool unrolls() const override { return Caffe::mode() == Caffe::CPU; }

  void Forward_gpu(const Blobs& bottom, const Blobs& top) override {
    Describe(*bottom[0], *top[0]);
    for (size_t i = 0; i < bottom.size(); ++i) {
      Convolve(!kTransposed, bottom[i]->gpu_data(), top[i]->mutable_gpu_data());
      if (this->bias_term_) convolver_.AddBias(this->blobs_[1]->gpu_data(), kTransposed, top[i]->mutable_gpu_data());
    }
  }

  void Backward_gpu(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom) override {
    for (size_t i = 0; i < top.size(); ++i) {
      const Dtype* gradient = top[i]->gpu_diff();
      if (this->bias_term_ && this->param_propagate_down_[1]) {
        for (int n = 0; n < this->num_; ++n) {
          this->backward_gpu_bias(this->blobs_[1]->mutable_gpu_diff(), gradient + n * this->top_dim_);
        }
      }
      if (this->param_propagate_down_[0]) {
        const Dtype* input = bottom[i]->gpu_data();
        convolver_.BackwardFilter(kTransposed ? gradient : input, kTransposed ? input : gradient,
                                  this->blobs_[0]->mutable_gpu_diff());
      }
      if (propagate_down[i]) Convolve(kTransposed, gradient, bottom[i]->mutable_gpu_diff());
    }
  }

 private:
  void Convolve(bool forward, const Dtype* from, Dtype* to) {
    const Dtype* weights = this->blobs_[0]->gpu_data();
    forward ? convolver_.Forward(from, weights, to) : convolver_.BackwardData(from, weights, to);
  }

  vector<int> BatchShape(const Blob<Dtype>& blob) const {
    vector<int> shape{this->num_};
    shape.insert(shape.end(), blob.shape().begin() + this->channel_axis_, blob.shape().end());
    return shape;
  }

  void Describe(const Blob<Dtype>& bottom, const Blob<Dtype>& top) {
    convolver_.Describe(BatchShape(kTransposed ? top : bottom), this->blobs_[0]->shape(),
                        BatchShape(kTransposed ? bottom : top), this->num_output_, this->pad_.cpu_data(),
                        this->stride_.cpu_data(), this->dilation_.cpu_data(), this->group_);
  }

  CuDNNConvolver<Dtype> convolver_;
};

template <typename Dtype>
using CuDNNConvolutionLayer = CuDNNConvolvingLayer<Dtype, ConvolutionLayer<Dtype>>;

template <typename Dtype>
using CuDNNDeconvolutionLayer = CuDNNConvolvingLayer<Dtype, DeconvolutionLayer<Dtype>>;

}  // namespace caffe

#endif  // RGBD_RCNN_CUDNN_CONV_LAYER_HPP_
