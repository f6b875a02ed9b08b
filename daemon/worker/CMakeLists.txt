looptune_room(looptune_worker
  SOURCES child.cpp compile_pool.cpp compiler.cpp describe.cpp linkage.cpp loop_studies.cpp make_program.cpp
          sandbox.cpp submission.cpp target.cpp worker.cpp
          run/bench.cpp run/buffer.cpp run/checker.cpp run/guard.cpp run/host_symbols.cpp run/input.cpp
          run/input_report.cpp run/jit.cpp run/numbers.cpp run/outputs.cpp run/race.cpp run/recipe.cpp
          run/recorded_memory.cpp run/replay.cpp run/runtime.cpp run/sampler.cpp run/steady_world.cpp
          run/tracer.cpp run/workload.cpp
  USES looptune_passes looptune_messages absl::cleanup benchmark::benchmark PkgConfig::SECCOMP ${CMAKE_DL_LIBS})

set(compiler_rt
    ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib/linux/libclang_rt.builtins-${CMAKE_SYSTEM_PROCESSOR}.a)
set(flang_rt ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib/${LLVM_HOST_TRIPLE}/libflang_rt.runtime.a)
set_property(SOURCE run/jit.cpp PROPERTY COMPILE_DEFINITIONS
             LOOPTUNE_COMPILER_RT="${compiler_rt}" LOOPTUNE_FLANG_RT="${flang_rt}")

add_executable(looptune-worker main.cpp)
target_link_libraries(looptune-worker PRIVATE looptune_worker)
add_library(looptune_sanitised OBJECT sanitised.cpp)
target_link_libraries(looptune_sanitised PRIVATE looptune_options)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize=address")
  target_link_libraries(looptune-worker PRIVATE looptune_sanitised)
endif()
install(TARGETS looptune-worker DESTINATION bin)
