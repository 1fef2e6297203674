add_executable(heat heat.c)
set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(heat PRIVATE m)
