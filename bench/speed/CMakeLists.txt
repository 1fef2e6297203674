include(DeviceCode)
add_executable(bench_speed speed.c)
set_target_properties(bench_speed PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_compile_definitions(bench_speed PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(bench_speed PRIVATE ww_base OpenCL)
ww_embed_file(bench_speed speed_kernels kernels.cl)
