# Somebody else's project, which uses an installed warpwise.
cmake_minimum_required(VERSION 3.22)
project(client C)
find_package(warpwise 0.1 REQUIRED)

add_executable(shared client.c)
target_link_libraries(shared PRIVATE warpwise::warpwise)
add_executable(static client.c)
target_link_libraries(static PRIVATE warpwise::static)
