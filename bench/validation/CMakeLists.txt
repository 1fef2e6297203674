add_executable(run_plan run_plan.c inputs.c)
target_link_libraries(run_plan PRIVATE ww_target)
set_target_properties(run_plan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_library(kernel_timer MODULE kernel_timer.c)
target_link_libraries(kernel_timer PRIVATE ww_base)
target_compile_definitions(kernel_timer PRIVATE CL_TARGET_OPENCL_VERSION=120)
set_target_properties(kernel_timer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
