find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(rapidcheck REQUIRED)
find_program(LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
include(GoogleTest)

looptune_room(looptune_test_support SOURCES support/kernels.cpp USES looptune_cli)

function(looptune_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  target_link_libraries(${name} PRIVATE ${TEST_USES} GTest::gmock_main)
  add_dependencies(${name} tools)
  # A fixed seed makes a failure repeat. RC_PARAMS in the environment of a direct run picks another.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

looptune_test(hint-tests SOURCES passes/hint/lock_test.cpp passes/hint/spelling_test.cpp USES looptune_hint rapidcheck)
looptune_test(passes-tests SOURCES passes/attach_test.cpp USES looptune_passes looptune_test_support)
looptune_test(db-tests SOURCES db/store_test.cpp USES looptune_db looptune_test_support)
looptune_test(search-tests
  SOURCES daemon/search/simulated_runner.cpp daemon/search/tuning_test.cpp proto/statistics_test.cpp
  USES looptune_search)
looptune_test(worker-tests
  SOURCES daemon/worker/checker_test.cpp daemon/worker/compiler_test.cpp daemon/worker/workload_test.cpp
  USES looptune_worker looptune_test_support)
looptune_test(client-tests
  SOURCES client/apply_test.cpp client/compiler_command_test.cpp client/options_test.cpp client/program/calls_test.cpp
          client/program/judging_test.cpp
  USES looptune_program looptune-record looptune_test_support)
looptune_test(property-tests
  SOURCES properties/generated_loops_test.cpp
  USES looptune_service looptune_test_support rapidcheck)

add_test(NAME lit
  COMMAND ${LIT} -v --param tools=${LLVM_TOOLS_BINARY_DIR} --param plugin=$<TARGET_FILE:LoopTunePasses>
          --param scratch=${CMAKE_CURRENT_BINARY_DIR}/lit ${CMAKE_CURRENT_SOURCE_DIR}/lit)

foreach(suite apply builds cases daemon errors explain fortran inputs ir julia launcher programs reports rust store)
  add_test(NAME e2e.${suite} COMMAND Python3::Interpreter -B -m unittest -v test_${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  # A suite exits with 77 if a language that it needs is not installed.
  set_tests_properties(e2e.${suite} PROPERTIES ENVIRONMENT LOOPTUNE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 1200
                                               SKIP_RETURN_CODE 77)
endforeach()

add_subdirectory(bench)
