cmake_minimum_required(VERSION 3.21)
project(search CXX)
set(CMAKE_CXX_STANDARD 20)

add_library(catalogue STATIC catalogue.cpp projection.cpp)
add_executable(search main.cpp)
target_link_libraries(search PRIVATE catalogue)

find_package(LoopTune REQUIRED)
looptune_target(search WORKLOAD 600)
