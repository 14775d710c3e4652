# Only seam::seam is exported. seam-config.cmake makes the per-API targets from the SDKs of the
# machine it runs on, which keeps this machine's paths out of the package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(SEAM_PACKAGE_COMPONENTS "" CACHE STRING
    "Components that find_package(seam) requires unasked; the Conan recipe's options")
configure_file(cmake/seam-config.cmake.in seam-config.cmake @ONLY)

set(destination ${CMAKE_INSTALL_DATADIR}/cmake/seam)
# Programs that follow an earlier manual keep working, so a request for an earlier 0.x is met too.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/seam-config-version.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/seam DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS seam EXPORT seam-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT seam-targets NAMESPACE seam:: DESTINATION ${destination})
install(FILES cmake/seam-sdks.cmake ${PROJECT_BINARY_DIR}/seam-config.cmake
              ${PROJECT_BINARY_DIR}/seam-config-version.cmake
        DESTINATION ${destination})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
