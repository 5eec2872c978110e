# The compiler and the libraries all come from NVIDIA's wheels, so no toolkit has to be installed. CMake's own
# CUDA support does not know their layout.
find_python_package(cuda nvidia.cu13)
find_python_package(cudnn nvidia.cudnn)

target_compile_definitions(_caffe PRIVATE USE_CUDNN)
target_include_directories(_caffe PRIVATE "${cuda}/include" "${cuda}/include/cccl" "${cudnn}/include")
target_link_libraries(_caffe PRIVATE "${cuda}/lib/libcudart.so.13" "${cuda}/lib/libcublas.so.13"
                      "${cuda}/lib/libcurand.so.10" "${cudnn}/lib/libcudnn.so.9")

# Machine code for each architecture, and PTX of the newest for cards that come later.
set(targets "")
foreach(architecture IN LISTS architectures)
  list(APPEND targets "-gencode=arch=compute_${architecture},code=sm_${architecture}")
endforeach()
list(GET architectures -1 newest)
list(APPEND targets "-gencode=arch=compute_${newest},code=compute_${newest}")

file(GLOB_RECURSE kernels "${caffe}/src/caffe/*.cu")
list(FILTER kernels EXCLUDE REGEX "cudnn_(de)?conv_layer")
list(TRANSFORM kernels REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT "${generated}/kernels.cu" CONTENT "${includes}")

add_custom_command(
  OUTPUT "${generated}/kernels.o"
  COMMAND "${cuda}/bin/nvcc" -c "${generated}/kernels.cu" -o "${generated}/kernels.o" ${targets} --threads=0
          -std=c++17 -O3 -w -DNDEBUG -DUSE_CUDNN "-ccbin=${CMAKE_CXX_COMPILER}" -Xcompiler=-fPIC
          "-I${caffe}/include" "-I${generated}" "-I${cuda}/include/cccl" "-I${cudnn}/include"
  DEPENDS "${generated}/kernels.cu" ${kernels}
  COMMENT "Compiling Caffe's CUDA kernels for ${architectures}"
  COMMAND_EXPAND_LISTS VERBATIM)
target_sources(_caffe PRIVATE "${generated}/kernels.o")
