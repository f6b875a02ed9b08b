looptune_room(client/lib ROOMS proto USES absl::statusor)
target_include_directories(looptune_client_lib PUBLIC lib/include)
target_link_libraries(looptune_client_lib PRIVATE looptune_stubs Threads::Threads)
looptune_room(client/llvm ROOMS proto passes/transform/guard)
target_include_directories(looptune_client_llvm PUBLIC llvm/include)

# What other programs link. The first holds the messages, which Protobuf allows only once in a process.
add_library(looptune-client SHARED $<TARGET_OBJECTS:looptune_client_lib> $<TARGET_OBJECTS:looptune_generated>)
target_link_libraries(looptune-client PRIVATE looptune_stubs absl::statusor)
add_library(looptune-llvm SHARED $<TARGET_OBJECTS:looptune_client_llvm>)
target_link_libraries(looptune-llvm PRIVATE looptune-client looptune_passes_transform_guard looptune_proto looptune_llvm)
foreach(library looptune-client looptune-llvm)
  set_target_properties(${library} PROPERTIES SOVERSION ${PROJECT_VERSION} INSTALL_RPATH $ORIGIN)
  target_link_options(${library} PRIVATE LINKER:--exclude-libs,ALL)
endforeach()

looptune_room(client/toolchain ROOMS proto passes/formats USES looptune_llvm_headers)
# Clang's table of options, and no more of LLVM than reading it takes.
find_library(CLANG_OPTIONS libclangOptions.a HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
target_link_libraries(looptune_client_toolchain PRIVATE ${CLANG_OPTIONS} ${LLVM_LIBRARY_DIR}/libLLVMOption.a
                      ${LLVM_LIBRARY_DIR}/libLLVMSupport.a ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a)

looptune_room(client/toolchain/layouts ROOMS support USES PkgConfig::DW)
add_executable(looptune-layouts toolchain/layouts/main.cpp)
target_link_libraries(looptune-layouts PRIVATE looptune_client_toolchain_layouts)

# The launcher runs for every compile, so it loads no library but C's.
looptune_room(client/cc ROOMS client/toolchain)
add_executable(looptune cc/main.cpp)
target_link_libraries(looptune PRIVATE looptune_client_cc)
if(NOT LOOPTUNE_PLAIN_BUILD)
  target_link_options(looptune PRIVATE -static-libstdc++ -static-libgcc)
endif()
foreach(compiler clang clang++ flang)
  set(link ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/looptune-${compiler}-${LLVM_VERSION_MAJOR})
  add_custom_command(TARGET looptune POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink looptune ${link})
  install(FILES ${link} DESTINATION bin)
endforeach()

looptune_room(client/display ROOMS proto USES absl::statusor looptune_llvm_headers)
looptune_room(client/rewrite/editor ROOMS passes/ir)
looptune_room(client/rewrite ROOMS client/display client/toolchain)
looptune_room(client/program/build ROOMS client/toolchain)
looptune_room(client/program/view ROOMS support USES PkgConfig::SECCOMP)
looptune_room(client/program/profile ROOMS client/program/build client/program/view client/cc passes/source/symbols
              USES PkgConfig::DW)
looptune_room(client/program/validate ROOMS client/program/profile client/display)
looptune_room(client/program ROOMS client/program/validate client/lib client/rewrite)
looptune_room(client/cli/report ROOMS client/display client/toolchain USES absl::time nlohmann_json::nlohmann_json)
looptune_room(client/cluster ROOMS client/program)
find_package(tomlplusplus REQUIRED)
looptune_room(client/cli ROOMS client/cli/report client/cluster USES CLI11::CLI11 tomlplusplus::tomlplusplus)
add_library(looptune_cli_main OBJECT cli/main.cpp)
target_link_libraries(looptune_cli_main PUBLIC looptune_client_cli)
add_executable(looptune-cli)
target_link_libraries(looptune-cli PRIVATE looptune_cli_main)

find_library(CLANG_CPP clang-cpp HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_executable(looptune-edit rewrite/editor/main.cpp)
target_link_libraries(looptune-edit PRIVATE looptune_client_rewrite_editor looptune_llvm ${CLANG_CPP})

# It goes into users' programs, and each binary has a copy of its own. It uses only the other rooms' headers.
looptune_room(client/record ROOMS passes/formats)
target_compile_options(looptune_client_record PRIVATE -O2 -fno-exceptions -fno-sanitize=all -fvisibility=hidden)
set_target_properties(looptune_client_record PROPERTIES OUTPUT_NAME looptune-record
                                                        ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# The build folder is laid out as an installation is, so find_package can use either.
set(package_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/LoopTune)
foreach(file LoopTuneConfig.cmake LoopTuneTarget.cmake)
  configure_file(cmake/${file} ${package_folder}/${file} COPYONLY)
endforeach()
configure_file(cmake/LoopTuneLibraries.cmake.in LoopTuneLibraries.cmake @ONLY)
configure_file(cmake/looptune.pc.in looptune.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${package_folder}/LoopTuneConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS looptune looptune-cli looptune-edit looptune-layouts DESTINATION bin)
install(TARGETS looptune-client looptune-llvm looptune_client_record DESTINATION lib)
install(DIRECTORY lib/include/ llvm/include/ DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/LoopTuneLibraries.cmake DESTINATION lib/cmake/LoopTune)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/looptune.pc DESTINATION lib/pkgconfig)
install(DIRECTORY ${package_folder} DESTINATION lib/cmake)
install(DIRECTORY julia/ DESTINATION share/looptune/julia PATTERN Manifest.toml EXCLUDE)
