# The completions, the man page and the two references are made from the tables in the code.
add_executable(generate-manual generate/completions.cpp generate/hints.cpp generate/main.cpp generate/man_page.cpp
                               generate/refusals.cpp)
target_link_libraries(generate-manual PRIVATE looptune_client_cli)
set(made ${PROJECT_BINARY_DIR}/manual)
file(GLOB templates CONFIGURE_DEPENDS templates/*)
file(GLOB_RECURSE causes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/passes/*.h ${PROJECT_SOURCE_DIR}/passes/*.cpp)
add_custom_command(OUTPUT ${made}/looptune.1 ${made}/looptune.bash ${made}/looptune.zsh ${made}/hints.md ${made}/refusals.md
                   COMMAND generate-manual ${PROJECT_SOURCE_DIR} ${made} DEPENDS generate-manual ${templates} ${causes})
add_custom_target(manual ALL DEPENDS ${made}/looptune.1)
add_dependencies(tools manual)

install(FILES ${made}/looptune.bash DESTINATION share/bash-completion/completions RENAME looptune)
install(FILES ${made}/looptune.zsh DESTINATION share/zsh/vendor-completions RENAME _looptune)
install(FILES looptuned.service DESTINATION lib/systemd/system)
install(FILES ${made}/looptune.1 DESTINATION share/man/man1)
install(FILES looptuned.8 DESTINATION share/man/man8)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/looptune)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/looptune)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The looptune project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "auto-tuner for loop hints")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "looptune times unroll counts, vector widths and other hints on hot loops,\nand applies those that are faster and leave the results unchanged.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps finds the libraries. These are run, or loaded by name.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "binutils, clang-${LLVM_VERSION_MAJOR}, llvm-${LLVM_VERSION_MAJOR}, libatomic1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libabsl-dev, libclang-rt-${LLVM_VERSION_MAJOR}-dev, libprotobuf-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "bash-completion, cmake, flang-${LLVM_VERSION_MAJOR}, libomp-${LLVM_VERSION_MAJOR}-dev, llvm-${LLVM_VERSION_MAJOR}-dev, openssl")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
include(CPack)
