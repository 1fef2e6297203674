add_executable(search_tree search_tree.c)
target_link_libraries(search_tree PRIVATE ww_npdp)
set_target_properties(search_tree PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
