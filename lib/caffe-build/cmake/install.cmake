# The wheel carries the system libraries that Caffe links, with their licences. BLAS and CUDA are in their own
# wheels, beside this one. An RPATH, unlike a RUNPATH, also serves the libraries' own dependencies.
set_target_properties(_caffe PROPERTIES INSTALL_RPATH
  "$ORIGIN/lib;$ORIGIN/../scipy_openblas32/lib;$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cudnn/lib")
target_link_options(_caffe PRIVATE -Wl,--disable-new-dtags)

file(GLOB modules "${caffe}/python/caffe/*.py")
string(JOIN "\", \"" listed ${architectures})
if(architectures)
  set(listed "\"${listed}\"")
endif()
file(CONFIGURE OUTPUT "${generated}/build.json" CONTENT "{\"cuda_architectures\": [${listed}]}\n")

install(TARGETS _caffe DESTINATION caffe)
install(FILES ${modules} "${generated}/build.json" DESTINATION caffe)
install(FILES "${generated}/caffe/proto/__init__.py" "${generated}/caffe/proto/caffe_pb2.py" DESTINATION caffe/proto)
install(FILES "${caffe}/LICENSE" DESTINATION caffe/licenses RENAME caffe.txt)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES MODULES "$<TARGET_FILE:_caffe>" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_INCLUDE_REGEXES "^lib(boost_|glog|gflags|protobuf|unwind|absl)" PRE_EXCLUDE_REGEXES ".")
  foreach(library IN LISTS libraries)
    file(REAL_PATH "${library}" real)
    cmake_path(GET library FILENAME name)
    file(INSTALL "${real}" DESTINATION "${CMAKE_INSTALL_PREFIX}/caffe/lib" RENAME "${name}")
    cmake_path(GET real FILENAME real_name)
    execute_process(COMMAND dpkg-query --search "*/${real_name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(EXISTS "/usr/share/doc/${package}/copyright")
      file(REAL_PATH "/usr/share/doc/${package}/copyright" licence)
      file(INSTALL "${licence}" DESTINATION "${CMAKE_INSTALL_PREFIX}/caffe/licenses" RENAME "${package}.txt")
    else()
      message(WARNING "Found no licence for ${name}. Add it before you pass this wheel on.")
    endif()
  endforeach()
]])
