# The CUDA image. docs/installing.md shows how to run it. CUDA's compiler and libraries come as NVIDIA's wheels.
FROM nvidia/cuda:13.0.1-base-ubuntu24.04
# Ubuntu 24.04 has an older Python.
COPY --from=python:3.14.8-slim-bookworm /usr/local /usr/local
ENV RGBD_RCNN_CUDA=1 HOME=/rgbd-rcnn/output/.home USER=rgbd-rcnn
WORKDIR /rgbd-rcnn
COPY . .
RUN docker/install.sh
CMD ["bash"]
