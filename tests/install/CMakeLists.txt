add_executable(install_client client/client.c)
set_target_properties(install_client PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(install_client PRIVATE warpwise_shared)

ww_add_pytest(install test_install.py test_interrupts.py test_outputs.py test_packages.py)
