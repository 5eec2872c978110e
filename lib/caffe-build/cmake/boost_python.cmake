# Boost.Python must be built for this interpreter's minor version. Distributions ship it for their own only.
find_library(BOOST_PYTHON "boost_python${Python_VERSION_MAJOR}${Python_VERSION_MINOR}" HINTS ${Boost_LIBRARY_DIRS})
if(BOOST_PYTHON)
  target_link_libraries(_caffe PRIVATE "${BOOST_PYTHON}")
  return()
endif()

set(boost_python "${PROJECT_BINARY_DIR}/boost-python")
if(NOT EXISTS "${boost_python}")
  ask_python(_ sources.py boost-python "${boost_python}" "${Boost_VERSION_STRING}")
endif()
file(GLOB_RECURSE boost_sources "${boost_python}/src/*.cpp")
list(FILTER boost_sources EXCLUDE REGEX "/src/numpy/")
add_library(boost_python STATIC ${boost_sources})
target_compile_definitions(boost_python PUBLIC BOOST_PYTHON_STATIC_LIB PRIVATE BOOST_PYTHON_SOURCE)
# Boost 1.74 calls two functions by names that Python 3.13 removed.
target_compile_definitions(boost_python PUBLIC PyEval_CallFunction=PyObject_CallFunction
                           PyEval_CallMethod=PyObject_CallMethod)
target_compile_options(boost_python PRIVATE -w -O2)
target_link_libraries(boost_python PRIVATE Python::Module Boost::headers)
target_link_libraries(_caffe PRIVATE boost_python)
