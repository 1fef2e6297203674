set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_library(cg_system STATIC system.c)
target_link_libraries(cg_system PUBLIC warpwise_shared m)
add_executable(cg cg.c)
target_link_libraries(cg PRIVATE cg_system)

# With the shared CUDA runtime, so that it also runs on the virtual GPU.
find_program(WW_NVCC nvcc)
if(WW_NVCC AND NOT WW_SANITIZE)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cg-gpu)
  add_custom_command(OUTPUT ${program}
    COMMAND ${WW_NVCC} -O2 -arch=compute_75 -cudart shared -I${PROJECT_SOURCE_DIR}/include
      ${CMAKE_CURRENT_SOURCE_DIR}/cg_gpu.cu $<TARGET_FILE:cg_system>
      -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -lwarpwise -Xlinker -rpath,$ORIGIN/../lib -o ${program}
    DEPENDS cg_gpu.cu system.h cg_system warpwise_shared
    VERBATIM)
  add_custom_target(cg_gpu ALL DEPENDS ${program})
endif()
