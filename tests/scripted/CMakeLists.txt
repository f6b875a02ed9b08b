# A second installation in the build folder, whose clocks follow a script. A test that runs on it gets the same
# winners on any machine, however noisy.
set(scripted ${PROJECT_BINARY_DIR}/scripted)
file(MAKE_DIRECTORY ${scripted}/bin)
file(CREATE_LINK ../lib ${scripted}/lib SYMBOLIC)

add_executable(scripted-worker worker.cpp)
target_link_libraries(scripted-worker PRIVATE looptune_daemon_worker looptune_worker_startup)
# The linker takes this clock, and so leaves the real one in its library.
add_executable(scripted-cli variant_times.cpp $<TARGET_OBJECTS:looptune_cli_main>)
target_link_libraries(scripted-cli PRIVATE looptune_client_cli)
foreach(program worker cli)
  set_target_properties(scripted-${program} PROPERTIES OUTPUT_NAME looptune-${program} RUNTIME_OUTPUT_DIRECTORY ${scripted}/bin)
endforeach()

# A program looks for the others beside its real file, so these are copies and not links.
foreach(program looptune looptuned looptune-edit looptune-layouts)
  add_custom_command(OUTPUT ${scripted}/bin/${program} DEPENDS ${program}
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${program}> ${scripted}/bin)
  list(APPEND copies ${scripted}/bin/${program})
endforeach()
add_custom_target(scripted-tools ALL DEPENDS ${copies} scripted-worker scripted-cli)
