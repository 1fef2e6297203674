add_executable(npdp_bench npdp_bench.c)
target_link_libraries(npdp_bench PRIVATE ww_npdp ww_io)
set_target_properties(npdp_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
