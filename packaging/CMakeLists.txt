install(FILES looptuned.service DESTINATION lib/systemd/system)
install(FILES looptune.1 DESTINATION share/man/man1)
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
    "cmake, flang-${LLVM_VERSION_MAJOR}, libomp-${LLVM_VERSION_MAJOR}-dev, llvm-${LLVM_VERSION_MAJOR}-dev, openssl")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
include(CPack)
