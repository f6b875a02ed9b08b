cmake_minimum_required(VERSION 3.21)
project(looptune_client_examples CXX)

find_package(LoopTune REQUIRED)

add_executable(ask ask.cpp)
target_link_libraries(ask PRIVATE LoopTune::client)

add_executable(jit jit.cpp)
target_link_libraries(jit PRIVATE LoopTune::llvm)
