add_executable(run_plan run_plan.c inputs.c)
target_link_libraries(run_plan PRIVATE ww_target)
set_target_properties(run_plan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
