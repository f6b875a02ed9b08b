looptune_room(looptune_search
  SOURCES search/advice.cpp search/copies.cpp search/decision.cpp search/experiment.cpp search/incumbents.cpp
          search/search.cpp search/sizes.cpp search/space.cpp search/subject.cpp search/suggestions.cpp
          search/trials.cpp search/tuning.cpp search/watch.cpp
  USES looptune_messages absl::cleanup)

# TSan cannot see how the system's library guards its statics, so a sanitised build compiles its own.
if(LOOPTUNE_PLAIN_BUILD)
  set(spdlog spdlog::spdlog_header_only)
else()
  set(spdlog spdlog::spdlog)
endif()
looptune_room(looptune_service
  SOURCES service/answerer.cpp service/calls.cpp service/checked_runner.cpp service/jobs.cpp service/log.cpp
          service/queue.cpp service/quiet.cpp service/request.cpp service/store_service.cpp service/tuner_service.cpp
          service/worker_runner.cpp service/workers.cpp
  USES looptune_db looptune_search looptune_stubs ${spdlog})

# gRPC serves health checks without this message, but then reflection cannot describe them.
find_path(GRPC_PROTO grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
set(health ${PROJECT_BINARY_DIR}/generated/grpc/health/v1/health.pb.cc)
add_custom_command(OUTPUT ${health}
  COMMAND protobuf::protoc -I${GRPC_PROTO} --cpp_out=${PROJECT_BINARY_DIR}/generated grpc/health/v1/health.proto)
add_library(looptune_health OBJECT ${health})
target_link_libraries(looptune_health PRIVATE looptune_generated)

add_executable(looptuned service/main.cpp service/server.cpp)
target_link_libraries(looptuned PRIVATE looptune_health looptune_service CLI11::CLI11 grpc++_reflection)
install(TARGETS looptuned DESTINATION bin)

add_subdirectory(worker)
