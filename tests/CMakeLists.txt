find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(rapidcheck REQUIRED)
find_program(LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
include(GoogleTest)

add_library(looptune_test_support STATIC support/kernels.cpp)
target_link_libraries(looptune_test_support PUBLIC looptune_client_toolchain)

add_subdirectory(scripted)

# Those that are ALONE need no LLVM and run none of the executables.
add_custom_target(quick-tests)
function(looptune_test name)
  cmake_parse_arguments(TEST "ALONE" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  target_link_libraries(${name} PRIVATE ${TEST_USES} GTest::gmock_main)
  if(TEST_ALONE)
    add_dependencies(quick-tests ${name})
  else()
    add_dependencies(${name} tools)
  endif()
  # A fixed seed makes a failure repeat. RC_PARAMS in the environment of a direct run picks another.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

looptune_test(hint-tests ALONE SOURCES passes/hint/lock_merge_test.cpp passes/hint/lock_test.cpp passes/hint/spelling_test.cpp USES looptune_passes_formats rapidcheck)
looptune_test(passes-tests SOURCES passes/attach_test.cpp passes/plan_test.cpp USES looptune_passes_extract looptune_passes_transform_schedule looptune_llvm looptune_test_support)
looptune_test(db-tests ALONE SOURCES db/store_test.cpp USES looptune_db looptune_client_cli looptune_test_support)
target_compile_definitions(db-tests PRIVATE LOOPTUNE_STORES="${CMAKE_CURRENT_SOURCE_DIR}/db/stores")
add_library(looptune_simulation STATIC daemon/search/simulated_runner.cpp daemon/search/table_runner.cpp)
target_link_libraries(looptune_simulation PUBLIC looptune_daemon_verdicts nlohmann_json::nlohmann_json)
looptune_test(search-tests ALONE
  SOURCES daemon/search/guards_test.cpp daemon/search/schedules_test.cpp daemon/search/tables_test.cpp
          daemon/search/tuning_test.cpp support/mechanisms_test.cpp support/racer_test.cpp support/statistics_test.cpp
  USES looptune_simulation)
target_compile_definitions(search-tests PRIVATE LOOPTUNE_TABLES="${CMAKE_CURRENT_SOURCE_DIR}/inputs/tables")
looptune_test(service-tests ALONE
  SOURCES daemon/service/checked_runner_test.cpp daemon/service/jobs_test.cpp daemon/service/queue_test.cpp
  USES looptune_daemon_service looptune_simulation)
looptune_test(library-tests SOURCES client/lib/client_test.cpp USES looptune_client_lib looptune_test_support)
set_target_properties(library-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/scripted/bin)
add_dependencies(library-tests scripted-tools)
looptune_test(worker-tests
  SOURCES daemon/worker/checker_test.cpp daemon/worker/compile_pool_test.cpp daemon/worker/compiler_test.cpp
          daemon/worker/exploration_test.cpp daemon/worker/machine_limits_test.cpp daemon/worker/workload_test.cpp
  USES looptune_daemon_worker looptune_test_support)
looptune_test(client-tests
  SOURCES client/apply_test.cpp client/command_line_test.cpp client/compiler_command_test.cpp client/options_test.cpp client/packing_test.cpp
          client/launchers_test.cpp client/program/calls_test.cpp client/program/choosing_test.cpp
          client/program/shapes_test.cpp client/program/switched_times_test.cpp
          client/program/judging_test.cpp
  USES looptune_client_cli looptune_client_record looptune_test_support)
looptune_test(report-tests ALONE SOURCES client/report_test.cpp USES looptune_client_cli_report)
target_compile_definitions(report-tests PRIVATE LOOPTUNE_REPORTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs/reports")
looptune_test(splice-tests SOURCES client/splice_test.cpp USES looptune_client_toolchain)
looptune_test(property-tests
  SOURCES properties/generated_loops_test.cpp properties/generated_programs_test.cpp support/loop_generator.cpp
  USES looptune_client_program looptune_daemon_service looptune_test_support rapidcheck)

add_test(NAME lit
  COMMAND ${LIT} -v --param tools=${LLVM_TOOLS_BINARY_DIR} --param plugin=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/LoopTunePasses.so
          --param scratch=${CMAKE_CURRENT_BINARY_DIR}/lit ${CMAKE_CURRENT_SOURCE_DIR}/lit)

add_test(NAME architecture
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/architecture_test.py ${PROJECT_BINARY_DIR}/rooms.txt)

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/test_*.py)
list(TRANSFORM suites REPLACE "^test_|\\.py$" "")
foreach(suite ${suites})
  add_test(NAME e2e.${suite} COMMAND Python3::Interpreter -B -m unittest -v test_${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  # A suite exits with 77 if a program that it needs is not installed.
  set_tests_properties(e2e.${suite} PROPERTIES ENVIRONMENT LOOPTUNE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 1200
                                               LABELS e2e SKIP_RETURN_CODE 77)
endforeach()
# The longest suites start first, and nothing runs beside those that need real wins.
set_tests_properties(e2e.builds e2e.julia PROPERTIES COST 1000)
set_tests_properties(e2e.real_clock e2e.tutorial PROPERTIES RUN_SERIAL ON)

add_subdirectory(bench)
foreach(trial kills load)
  add_test(NAME short.${trial}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/bench/run.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} short-${trial})
  set_tests_properties(short.${trial} PROPERTIES TIMEOUT 600)
endforeach()

add_subdirectory(fuzz)

# The end-to-end tests build the examples as users do. Here they get the compiler's and the linter's checks.
add_library(search-example OBJECT ../examples/search/catalogue.cpp ../examples/search/main.cpp ../examples/search/projection.cpp)
target_link_libraries(search-example PRIVATE looptune_options)
add_library(client-examples OBJECT ../examples/client/ask.cpp ../examples/client/jit.cpp)
target_include_directories(client-examples PRIVATE ../client/llvm/include)
target_link_libraries(client-examples PRIVATE looptune_client_lib looptune_llvm_headers)
