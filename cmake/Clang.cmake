# clang compiles kernels at run time, so it is there anyway; it also builds the project by default.
find_program(WW_CLANG NAMES clang-19 REQUIRED)
if(NOT CMAKE_C_COMPILER AND NOT DEFINED ENV{CC})
  set(CMAKE_C_COMPILER ${WW_CLANG})
endif()
