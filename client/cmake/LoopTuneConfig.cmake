# find_package(LoopTune) defines looptune_target(), and in an installation LoopTune::client and LoopTune::llvm.
# See docs/tuning-a-program.md and docs/client-library.md.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(LoopTune_FOUND FALSE)
  set(LoopTune_NOT_FOUND_MESSAGE "LoopTune needs CMake 3.21 or later")
  return()
endif()

if(NOT TARGET LoopTune::looptune)
  get_filename_component(_looptune_program "${CMAKE_CURRENT_LIST_DIR}/../../../bin/looptune" ABSOLUTE)
  add_executable(LoopTune::looptune IMPORTED GLOBAL)
  set_target_properties(LoopTune::looptune PROPERTIES IMPORTED_LOCATION "${_looptune_program}")
  unset(_looptune_program)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/LoopTuneLibraries.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/LoopTuneTarget.cmake")
