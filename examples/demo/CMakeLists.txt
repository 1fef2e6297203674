add_executable(demo demo.c)
set_target_properties(demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(demo PRIVATE OpenCL m)
ww_embed_file(demo demo_source demo.cl)
# With the file beside the program, reports can call the source by its name.
configure_file(demo.cl ${PROJECT_BINARY_DIR}/examples/demo.cl COPYONLY)
