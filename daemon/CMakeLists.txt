looptune_room(daemon/session ROOMS proto)
looptune_room(daemon/search/moves ROOMS daemon/session)
looptune_room(daemon/search ROOMS daemon/search/moves)
looptune_room(daemon/measure ROOMS daemon/search)
looptune_room(daemon/verdicts ROOMS daemon/measure)

# TSan cannot see how the system's library guards its statics, so a sanitised build compiles its own.
if(LOOPTUNE_PLAIN_BUILD)
  set(spdlog spdlog::spdlog_header_only)
else()
  set(spdlog spdlog::spdlog)
endif()
looptune_room(daemon/service ROOMS daemon/verdicts db USES looptune_stubs nlohmann_json::nlohmann_json ${spdlog})

# gRPC serves health checks without this message, but then reflection cannot describe them.
find_path(GRPC_PROTO grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
set(health ${PROJECT_BINARY_DIR}/generated/grpc/health/v1/health.pb.cc)
add_custom_command(OUTPUT ${health}
  COMMAND protobuf::protoc -I${GRPC_PROTO} --cpp_out=${PROJECT_BINARY_DIR}/generated grpc/health/v1/health.proto)
add_library(looptune_health OBJECT ${health})
target_link_libraries(looptune_health PRIVATE looptune_generated)

add_executable(looptuned service/main.cpp)
target_link_libraries(looptuned PRIVATE looptune_health looptune_daemon_service CLI11::CLI11 grpc++_reflection)

looptune_room(daemon/worker/sandbox ROOMS proto USES looptune_llvm PkgConfig::SECCOMP)
looptune_room(daemon/worker/compile ROOMS daemon/worker/sandbox passes/julia passes/transform/guard)
looptune_room(daemon/worker/inputs ROOMS daemon/worker/sandbox passes/extract)
looptune_room(daemon/worker/execute ROOMS daemon/worker/inputs USES ${CMAKE_DL_LIBS})
looptune_room(daemon/worker/verify ROOMS daemon/worker/execute)
looptune_room(daemon/worker/timing ROOMS daemon/worker/verify USES benchmark::benchmark)
looptune_room(daemon/worker ROOMS daemon/worker/compile daemon/worker/timing)

set(clang_libraries ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib)
set_property(SOURCE worker/execute/jit.cpp PROPERTY COMPILE_DEFINITIONS
             LOOPTUNE_COMPILER_RT="${clang_libraries}/linux/libclang_rt.builtins-${CMAKE_SYSTEM_PROCESSOR}.a"
             LOOPTUNE_FLANG_RT="${clang_libraries}/${LLVM_HOST_TRIPLE}/libflang_rt.runtime.a")

add_library(looptune_sanitised OBJECT worker/sanitised.cpp)
target_link_libraries(looptune_sanitised PRIVATE looptune_options)
add_library(looptune_worker_startup INTERFACE)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize=address")
  target_sources(looptune_worker_startup INTERFACE $<TARGET_OBJECTS:looptune_sanitised>)
endif()
add_executable(looptune-worker worker/main.cpp)
target_link_libraries(looptune-worker PRIVATE looptune_daemon_worker looptune_worker_startup)
install(TARGETS looptuned looptune-worker DESTINATION bin)
