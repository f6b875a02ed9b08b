add_executable(bench-phases phases.cpp)
target_link_libraries(bench-phases PRIVATE looptune_daemon_worker looptune_test_support benchmark::benchmark_main)

add_executable(bench-false-wins false_wins.cpp)
target_link_libraries(bench-false-wins PRIVATE looptune_client_cli looptune_daemon_service looptune_test_support)

add_executable(bench-policies policies.cpp)
target_link_libraries(bench-policies PRIVATE looptune_client_cli looptune_daemon_service looptune_simulation)

add_executable(bench-load load.cpp)
target_link_libraries(bench-load PRIVATE looptune_client_lib looptune_test_support)

add_executable(bench-answer-batch answer_batch.cpp)
target_link_libraries(bench-answer-batch PRIVATE looptune_client_cluster)

add_executable(bench-racer racer.cpp)
target_link_libraries(bench-racer PRIVATE looptune_options ${CMAKE_DL_LIBS})

# vector_libm.py builds this for each CPU. Here it gets the warnings and the linter.
add_library(bench-libm-compare OBJECT libm/compare.cpp)
target_link_libraries(bench-libm-compare PRIVATE looptune_options)
