find_package(OpenCL REQUIRED)
ww_add_component(target LIBS ww_base ww_driver OpenCL::OpenCL)
target_compile_definitions(ww_target PUBLIC CL_TARGET_OPENCL_VERSION=120)
