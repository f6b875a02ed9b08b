looptune_room(passes/hint ROOMS support)
looptune_room(passes/formats ROOMS passes/hint USES nlohmann_json::nlohmann_json)
# The plugin takes LLVM from the program that loads it, so these rooms have only LLVM's headers.
looptune_room(passes/ir ROOMS passes/formats USES looptune_llvm_headers)
looptune_room(passes/analysis ROOMS passes/ir)
looptune_room(passes/exactness ROOMS passes/analysis)
looptune_room(passes/transform ROOMS passes/ir)
looptune_room(passes/transform/flags ROOMS passes/exactness)
looptune_room(passes/transform/nest ROOMS passes/transform passes/transform/flags)
looptune_room(passes/transform/guard ROOMS passes/transform/nest)
looptune_room(passes/extract ROOMS passes/analysis passes/transform)
looptune_room(passes/julia ROOMS passes/extract)
looptune_room(passes/plugin ROOMS passes/julia passes/transform/guard)

if(LOOPTUNE_PLAIN_BUILD)
  set_target_properties(looptune_passes_plugin PROPERTIES EXCLUDE_FROM_ALL ON)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_custom_target(LoopTunePasses ALL
    ${CMAKE_COMMAND} -E copy_if_different ${LOOPTUNE_PLAIN_BUILD}/lib/LoopTunePasses.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/LoopTunePasses.so DESTINATION lib)
  return()
endif()

add_library(LoopTunePasses MODULE plugin/main.cpp)
set_target_properties(LoopTunePasses PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_link_libraries(LoopTunePasses PRIVATE looptune_passes_plugin)
# Every compile loads it, and would pay for each symbol that it exports.
target_link_options(LoopTunePasses PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS LoopTunePasses DESTINATION lib)
