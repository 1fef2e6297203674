add_executable(pipeline pipeline.c sources.c)
set_target_properties(pipeline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(pipeline PRIVATE OpenCL Threads::Threads)
ww_embed_file(pipeline pipeline_source pipeline.cl)
# With the file beside the program, reports can call the source by its name.
configure_file(pipeline.cl ${PROJECT_BINARY_DIR}/examples/pipeline.cl COPYONLY)
