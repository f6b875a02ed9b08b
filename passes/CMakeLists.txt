looptune_room(looptune_hint SOURCES hint/hint.cpp hint/pragma.cpp hint/settings.cpp hint/tree_notation.cpp)

looptune_room(looptune_passes
  SOURCES attach.cpp catalog.cpp extract.cpp fingerprint.cpp metadata.cpp pipeline.cpp remarks.cpp shape.cpp
          signature.cpp trace.cpp
          model/cost.cpp model/data_flow.cpp model/float_order.cpp model/loop_model.cpp model/memory.cpp
          model/recurrences.cpp model/source_names.cpp
  USES looptune_hint looptune_llvm)

add_library(LoopTunePasses MODULE plugin.cpp)
set_target_properties(LoopTunePasses PROPERTIES PREFIX "")
target_link_libraries(LoopTunePasses PRIVATE looptune_passes)
