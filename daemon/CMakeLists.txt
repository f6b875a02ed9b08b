looptune_room(looptune_search
  SOURCES search/advice.cpp search/copies.cpp search/decision.cpp search/experiment.cpp search/search.cpp
          search/sizes.cpp search/space.cpp search/subject.cpp search/trials.cpp search/tuning.cpp
  USES looptune_messages absl::cleanup)

looptune_room(looptune_service
  SOURCES service/answerer.cpp service/calls.cpp service/checked_runner.cpp service/jobs.cpp service/log.cpp
          service/queue.cpp service/quiet.cpp service/request.cpp service/store_service.cpp service/tuner_service.cpp
          service/worker_runner.cpp
  USES looptune_db looptune_search looptune_stubs spdlog::spdlog)

add_executable(looptuned service/main.cpp service/server.cpp)
target_link_libraries(looptuned PRIVATE looptune_service CLI11::CLI11 grpc++_reflection)
install(TARGETS looptuned DESTINATION bin)

add_subdirectory(worker)
