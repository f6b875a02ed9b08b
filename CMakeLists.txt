cmake_minimum_required(VERSION 3.25)
project(looptune VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(absl REQUIRED)
find_package(benchmark REQUIRED)
find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

add_link_options(LINKER:--as-needed)

add_library(looptune_options INTERFACE)
target_include_directories(looptune_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(looptune_options INTERFACE LOOPTUNE_VERSION="${PROJECT_VERSION}")
# Designated initialisers leave members at their defaults on purpose.
target_compile_options(looptune_options INTERFACE -Wall -Wextra -Werror -Wno-missing-field-initializers)

# With sanitisers, clang could not load the plugin, so that is taken from a plain build.
set(LOOPTUNE_PLAIN_BUILD "" CACHE PATH "For a build with sanitisers: the folder of one without")
if(LOOPTUNE_PLAIN_BUILD)
  target_compile_definitions(looptune_options INTERFACE LOOPTUNE_SANITIZED)
endif()

add_library(looptune_llvm_headers INTERFACE)
target_include_directories(looptune_llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
add_library(looptune_llvm INTERFACE)
target_link_libraries(looptune_llvm INTERFACE looptune_llvm_headers LLVM)

# One target a room, so that a wrong dependency fails to link.
function(looptune_room name)
  cmake_parse_arguments(ROOM "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ROOM_SOURCES})
  target_link_libraries(${name} PUBLIC looptune_options ${ROOM_USES})
endfunction()

add_subdirectory(passes)
add_subdirectory(proto)
add_subdirectory(db)
add_subdirectory(daemon)
add_subdirectory(client)
add_custom_target(tools DEPENDS looptune looptune-cli looptune-client looptune-edit looptune-llvm looptune-record
                                looptune-worker looptuned LoopTunePasses)

add_subdirectory(packaging)

option(BUILD_TESTING "Build the tests and benchmarks" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
