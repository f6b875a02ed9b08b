cmake_minimum_required(VERSION 3.21)
project(images C)

add_executable(images main.c decode.c encode.c resize.c)
target_link_libraries(images PRIVATE m)

set(STEPS "all;3" CACHE STRING "What the workload does, and how many times")
find_package(LoopTune REQUIRED)
looptune_target(images WORKLOAD ${STEPS} ${CMAKE_CURRENT_BINARY_DIR}/out.jpg)
