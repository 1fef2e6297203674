# clang compiles kernels at run time, so it is there anyway. It also builds the project, whatever CC
# says: the executor's speed rests on its tail calls and vectoriser.
find_program(WW_CLANG NAMES clang-19 REQUIRED)
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER ${WW_CLANG})
endif()
