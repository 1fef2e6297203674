# find_package(warpwise) gives warpwise::warpwise (shared) and warpwise::static.
if(TARGET warpwise::warpwise)
  return()
endif()

get_filename_component(_warpwise_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_warpwise_prefix "${_warpwise_prefix}/../../.." ABSOLUTE)

add_library(warpwise::warpwise SHARED IMPORTED)
set_target_properties(warpwise::warpwise PROPERTIES
  IMPORTED_LOCATION "${_warpwise_prefix}/lib/libwarpwise.so.0"
  IMPORTED_SONAME libwarpwise.so.0
  INTERFACE_INCLUDE_DIRECTORIES "${_warpwise_prefix}/include")

add_library(warpwise::static STATIC IMPORTED)
set_target_properties(warpwise::static PROPERTIES
  IMPORTED_LOCATION "${_warpwise_prefix}/lib/libwarpwise.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_warpwise_prefix}/include"
  INTERFACE_LINK_LIBRARIES "z;jansson;pthread;dl;m")

unset(_warpwise_prefix)
