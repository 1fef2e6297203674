# The Debian package. dpkg-shlibdeps finds the libraries; scripts/packages.txt names the rest.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.txt)
foreach(relation depends recommends suggests)
  file(STRINGS scripts/packages.txt packages REGEX "^${relation} ")
  list(TRANSFORM packages REPLACE "^${relation} " "")
  string(TOUPPER ${relation} field)
  list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_${field})
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The warpwise project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells how code will run on a GPU, without the GPU")
set(CPACK_PACKAGE_DESCRIPTION "\
Runs unmodified OpenCL and CUDA programs on a virtual GPU and predicts their
time, ranks work-group shapes, and finds the loops that are worth porting.
Includes libwarpwise, for sparse products and interval dynamic programs.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack's own list would also offer our stand-ins to whatever needs NVIDIA's libraries.
configure_file(cmake/debian/shlibs debian/shlibs @ONLY NO_SOURCE_PERMISSIONS)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/shlibs)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian/Finish.cmake)
# So that the ICD file names the final place, and not the one where the package is put together.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
include(CPack)
