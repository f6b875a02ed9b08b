find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(protos looptune/v1/hint looptune/v1/kernel looptune/v1/tuning looptune/v1/service looptune/v1/program
           looptune/worker/worker)
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE inputs)
list(TRANSFORM protos PREPEND ${generated}/ OUTPUT_VARIABLE stems)
list(TRANSFORM stems APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM stems APPEND .pb.h OUTPUT_VARIABLE headers)
set(stubs ${generated}/looptune/v1/service.grpc.pb)

add_custom_command(
  OUTPUT ${sources} ${headers} ${stubs}.cc ${stubs}.h
  COMMAND protobuf::protoc --cpp_out=${generated} ${inputs}
  COMMAND protobuf::protoc --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
          looptune/v1/service.proto
  DEPENDS ${inputs}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(looptune_generated STATIC ${sources})
target_include_directories(looptune_generated SYSTEM PUBLIC ${generated})
target_link_libraries(looptune_generated PUBLIC protobuf::libprotobuf)

looptune_room(looptune_installation SOURCES installation.cpp)
looptune_room(looptune_messages
  SOURCES arguments.cpp channel.cpp hint_codec.cpp home.cpp statistics.cpp
  USES looptune_generated looptune_hint looptune_installation absl::strings absl::str_format Boost::headers)

add_library(looptune_stubs STATIC ${stubs}.cc)
target_link_libraries(looptune_stubs PUBLIC looptune_messages PkgConfig::GRPC)
