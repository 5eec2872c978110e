# Builds pycaffe, with all of Caffe inside its one extension module, into the wheel's `caffe` package.
cmake_minimum_required(VERSION 3.25...4.0)
project(rgbd_rcnn_caffe LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(Protobuf 3.19)
find_package(Boost CONFIG COMPONENTS filesystem thread)
find_library(GLOG glog)
find_library(GFLAGS gflags)
if(NOT (Protobuf_FOUND AND Boost_FOUND AND GLOG AND GFLAGS))
  file(READ system-packages.sh script)
  string(REGEX MATCH "packages=\"([^\"]*)\"" _ "${script}")
  string(REPLACE "\n" " " packages "${CMAKE_MATCH_1}")
  message(FATAL_ERROR "System packages are missing. On Debian or Ubuntu:\n  sudo apt-get install ${packages}")
endif()

function(ask_python answer)
  execute_process(COMMAND "${Python_EXECUTABLE}" -B ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                  OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

function(find_python_package folder name)
  ask_python(found -c "import importlib.util as u\nprint(u.find_spec('${name}').submodule_search_locations[0])")
  set(${folder} "${found}" PARENT_SCOPE)
endfunction()

# Caffe's source is fetched again when a patch changes.
set(caffe "${PROJECT_BINARY_DIR}/source")
file(GLOB recipes patches/*.patch sources.py)
foreach(recipe IN LISTS recipes)
  if("${recipe}" IS_NEWER_THAN "${caffe}")
    ask_python(_ sources.py caffe "${caffe}")
    break()
  endif()
endforeach()

set(generated "${PROJECT_BINARY_DIR}/generated")
if("${caffe}" IS_NEWER_THAN "${generated}/caffe/proto/caffe.pb.cc")
  file(MAKE_DIRECTORY "${generated}")
  execute_process(COMMAND "${Protobuf_PROTOC_EXECUTABLE}" "--proto_path=${caffe}/src" "--cpp_out=${generated}"
                          "--python_out=${generated}" caffe/proto/caffe.proto COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH "${generated}/caffe/proto/__init__.py")
endif()

file(GLOB_RECURSE sources "${caffe}/src/caffe/*.cpp")
list(FILTER sources EXCLUDE REGEX "cudnn_(de)?conv_layer")
set(bindings "${caffe}/python/caffe/_caffe.cpp" "${generated}/caffe/proto/caffe.pb.cc")
Python_add_library(_caffe MODULE WITH_SOABI ${sources} ${bindings})

# Most of the compiler's time goes into headers, so files are compiled in groups.
set_target_properties(_caffe PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
set_source_files_properties(${bindings} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
target_include_directories(_caffe PRIVATE include "${caffe}/include" "${generated}")
target_compile_definitions(_caffe PRIVATE WITH_PYTHON_LAYER CAFFE_VERSION=1.0.0 BOOST_BIND_GLOBAL_PLACEHOLDERS)
target_compile_options(_caffe PRIVATE -w -fno-math-errno -fno-trapping-math)
target_link_libraries(_caffe PRIVATE Python::NumPy protobuf::libprotobuf Boost::filesystem Boost::thread
                      ${GLOG} ${GFLAGS})

include(cmake/blas.cmake)
include(cmake/boost_python.cmake)

ask_python(architectures flavour.py architectures)
if(architectures)
  include(cmake/cuda.cmake)
else()
  target_compile_definitions(_caffe PRIVATE CPU_ONLY)
endif()

include(cmake/install.cmake)
