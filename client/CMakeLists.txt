looptune_room(looptune_client SOURCES lib/client.cpp lib/launcher.cpp USES looptune_messages absl::statusor)
target_include_directories(looptune_client PUBLIC lib/include)
target_link_libraries(looptune_client PRIVATE looptune_stubs Threads::Threads)

looptune_room(looptune_cli
  SOURCES cli/apply.cpp cli/commands.cpp cli/compilation.cpp cli/driver.cpp cli/files.cpp cli/process.cpp
          cli/values.cpp cli/verify.cpp
          cli/report/benchmark_json.cpp cli/report/explanation.cpp cli/report/html.cpp cli/report/progress_bar.cpp
          cli/report/text.cpp cli/report/words.cpp
  USES looptune_client absl::cleanup absl::time nlohmann_json::nlohmann_json)

add_executable(looptune cli/main.cpp)
target_link_libraries(looptune PRIVATE looptune_cli CLI11::CLI11)

find_library(CLANG_CPP clang-cpp HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_executable(looptune-edit edit/finder.cpp edit/main.cpp edit/planner.cpp)
target_link_libraries(looptune-edit PRIVATE looptune_options looptune_llvm ${CLANG_CPP} nlohmann_json::nlohmann_json)
