looptune_room(looptune_hint
  SOURCES hint/directives.cpp hint/hint.cpp hint/listing.cpp hint/lock.cpp hint/pragma.cpp hint/settings.cpp
          hint/tree_notation.cpp
  USES nlohmann_json::nlohmann_json)

# The plugin takes LLVM from the program that loads it, so this room has only LLVM's headers.
looptune_room(looptune_ir
  SOURCES attach.cpp catalog.cpp extract.cpp fingerprint.cpp fortran_shapes.cpp identity.cpp metadata.cpp
          pointer_use.cpp remarks.cpp shape.cpp signature.cpp trace.cpp
          julia/loopinfo.cpp julia/method.cpp
          lift/alias_facts.cpp lift/globals.cpp lift/lift.cpp lift/obstacles.cpp lift/recorder.cpp lift/replay.cpp
          lift/sites.cpp
          model/cost.cpp model/data_flow.cpp model/float_order.cpp model/folding.cpp model/known_values.cpp
          model/loop_model.cpp model/memory.cpp model/recurrences.cpp model/source_names.cpp
  USES looptune_hint looptune_llvm_headers)
looptune_room(looptune_passes SOURCES pipeline.cpp USES looptune_ir looptune_llvm)

if(LOOPTUNE_PLAIN_BUILD)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_custom_target(LoopTunePasses ALL
    ${CMAKE_COMMAND} -E copy_if_different ${LOOPTUNE_PLAIN_BUILD}/lib/LoopTunePasses.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/LoopTunePasses.so DESTINATION lib)
  return()
endif()

add_library(LoopTunePasses MODULE plugin/locked_hints.cpp plugin/marks.cpp plugin/named_passes.cpp plugin/plugin.cpp
  plugin/restrict.cpp plugin/silencer.cpp plugin/target.cpp plugin/twins.cpp)
set_target_properties(LoopTunePasses PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_link_libraries(LoopTunePasses PRIVATE looptune_ir)
# Every compile loads it, and would pay for each symbol that it exports.
target_link_options(LoopTunePasses PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS LoopTunePasses DESTINATION lib)
