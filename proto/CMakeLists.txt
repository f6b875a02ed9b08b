find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(protos looptune/v1/hint looptune/v1/kernel looptune/v1/tuning looptune/v1/service looptune/v1/store
           looptune/v1/program looptune/v1/cluster looptune/batch/batch looptune/worker/worker)
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE inputs)
list(TRANSFORM protos PREPEND ${generated}/ OUTPUT_VARIABLE stems)
list(TRANSFORM stems APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM stems APPEND .pb.h OUTPUT_VARIABLE headers)
set(stubs ${generated}/looptune/v1/service.grpc.pb.cc ${generated}/looptune/v1/store.grpc.pb.cc)
list(TRANSFORM stubs REPLACE "cc$" h OUTPUT_VARIABLE stub_headers)

add_custom_command(
  OUTPUT ${sources} ${headers} ${stubs} ${stub_headers}
  COMMAND protobuf::protoc --cpp_out=${generated} ${inputs}
  COMMAND protobuf::protoc --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
          looptune/v1/service.proto looptune/v1/store.proto
  DEPENDS ${inputs}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(looptune_generated STATIC ${sources})
target_include_directories(looptune_generated SYSTEM PUBLIC ${generated})
target_link_libraries(looptune_generated PUBLIC protobuf::libprotobuf)

looptune_room(proto ROOMS passes/hint support/race USES looptune_generated)

add_library(looptune_stubs STATIC ${stubs})
target_link_libraries(looptune_stubs PUBLIC looptune_proto PkgConfig::GRPC)

install(DIRECTORY looptune/v1 DESTINATION include/looptune)
install(DIRECTORY ${generated}/looptune/v1 DESTINATION include/looptune
        FILES_MATCHING PATTERN *.pb.h PATTERN *.grpc.pb.h EXCLUDE)
