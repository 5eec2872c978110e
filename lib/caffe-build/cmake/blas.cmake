# The scipy-openblas32 wheel knows current processors, which a distribution's OpenBLAS may not.
# Its symbols carry a prefix.
find_python_package(openblas scipy_openblas32)
set(renames "")
foreach(routine asum axpby axpy copy dot gemm gemv scal)
  foreach(precision s d)
    string(APPEND renames "#define cblas_${precision}${routine} scipy_cblas_${precision}${routine}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT "${generated}/cblas.h" CONTENT "#include \"${openblas}/include/cblas.h\"\n${renames}")
target_link_directories(_caffe PRIVATE "${openblas}/lib")
target_link_libraries(_caffe PRIVATE scipy_openblas)
