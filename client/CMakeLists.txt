looptune_room(looptune_client
  SOURCES lib/client.cpp lib/connection.cpp lib/launcher.cpp lib/pending_answer.cpp
  USES looptune_messages absl::statusor)
target_include_directories(looptune_client PUBLIC lib/include)
target_link_libraries(looptune_client PRIVATE looptune_stubs Threads::Threads)

# What other programs link. The first holds the messages, which Protobuf allows only once in a process.
add_library(looptune-client SHARED $<TARGET_OBJECTS:looptune_client> $<TARGET_OBJECTS:looptune_generated>)
target_link_libraries(looptune-client PRIVATE looptune_stubs absl::statusor)
add_library(looptune-llvm SHARED llvm/llvm.cpp)
target_include_directories(looptune-llvm PRIVATE llvm/include)
target_link_libraries(looptune-llvm PRIVATE looptune-client looptune_ir looptune_messages looptune_llvm)
foreach(library looptune-client looptune-llvm)
  set_target_properties(${library} PROPERTIES SOVERSION ${PROJECT_VERSION} INSTALL_RPATH $ORIGIN)
  target_link_options(${library} PRIVATE LINKER:--exclude-libs,ALL)
endforeach()

# All that `looptune cc` needs. It runs for every compile, so it loads no library but C's.
find_library(CLANG_OPTIONS libclangOptions.a HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
looptune_room(looptune_cc
  SOURCES cc/arguments.cpp cc/compiler_command.cpp cc/launcher.cpp cc/notebook.cpp cc/products.cpp cli/compilation.cpp
          cli/files.cpp cli/process.cpp
  USES looptune_hint looptune_installation looptune_llvm_headers absl::cleanup)
# Clang's table of options, and no more of LLVM than reading it takes.
target_link_libraries(looptune_cc PRIVATE ${CLANG_OPTIONS} ${LLVM_LIBRARY_DIR}/libLLVMOption.a
                      ${LLVM_LIBRARY_DIR}/libLLVMSupport.a ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a)
target_compile_definitions(looptune_cc PUBLIC
  LOOPTUNE_LLVM_MAJOR="${LLVM_VERSION_MAJOR}" LOOPTUNE_LLVM_SERIES="${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}"
  LOOPTUNE_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
add_executable(looptune cc/main.cpp)
target_link_libraries(looptune PRIVATE looptune_cc)
if(NOT LOOPTUNE_PLAIN_BUILD)
  target_link_options(looptune PRIVATE -static-libstdc++ -static-libgcc)
endif()

looptune_room(looptune_cli
  SOURCES cli/apply.cpp cli/commands.cpp cli/daemon_commands.cpp cli/doctor.cpp cli/driver.cpp cli/export.cpp
          cli/fortran_edit.cpp cli/session.cpp cli/store_commands.cpp cli/values.cpp cli/verify.cpp
          cli/report/benchmark_json.cpp cli/report/explanation.cpp cli/report/html.cpp cli/report/program.cpp
          cli/report/progress_bar.cpp cli/report/text.cpp cli/report/words.cpp
  USES looptune_cc looptune_client absl::time)

looptune_room(looptune_program
  SOURCES program/advice.cpp program/archive.cpp program/builder.cpp program/calls.cpp program/commands.cpp program/contest.cpp
          program/group_times.cpp program/nominations.cpp program/outputs.cpp program/pragmas.cpp program/profile.cpp
          program/project.cpp program/recordings.cpp program/rivals.cpp
          program/runs.cpp program/sampler.cpp program/staleness.cpp
          program/system_calls.cpp program/track.cpp program/tuning.cpp program/workspace.cpp
  USES looptune_cli PkgConfig::DW)

add_executable(looptune-cli cli/main.cpp)
target_link_libraries(looptune-cli PRIVATE looptune_program CLI11::CLI11)

find_library(CLANG_CPP clang-cpp HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_executable(looptune-edit edit/finder.cpp edit/ir.cpp edit/main.cpp edit/planner.cpp)
target_link_libraries(looptune-edit PRIVATE looptune_ir looptune_llvm ${CLANG_CPP})

# It goes into users' programs, and each binary has a copy of its own.
looptune_room(looptune-record SOURCES record/dry_run.cpp record/schedule.cpp)
target_compile_options(looptune-record PRIVATE -O2 -fno-exceptions -fno-sanitize=all -fvisibility=hidden)
set_target_properties(looptune-record PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# The build folder is laid out as an installation is, so find_package can use either.
set(package_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/LoopTune)
foreach(file LoopTuneConfig.cmake LoopTuneTarget.cmake)
  configure_file(cmake/${file} ${package_folder}/${file} COPYONLY)
endforeach()
configure_file(cmake/LoopTuneLibraries.cmake.in LoopTuneLibraries.cmake @ONLY)
configure_file(cmake/looptune.pc.in looptune.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${package_folder}/LoopTuneConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS looptune looptune-cli looptune-edit DESTINATION bin)
install(TARGETS looptune-client looptune-llvm looptune-record DESTINATION lib)
install(DIRECTORY lib/include/ llvm/include/ DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/LoopTuneLibraries.cmake DESTINATION lib/cmake/LoopTune)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/looptune.pc DESTINATION lib/pkgconfig)
install(DIRECTORY ${package_folder} DESTINATION lib/cmake)
install(DIRECTORY julia/ DESTINATION share/looptune/julia PATTERN Manifest.toml EXCLUDE)
