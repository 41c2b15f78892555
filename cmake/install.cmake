# What `cmake --install` gives beside the command: the libraries, their headers, and the files for
# find_package(twite) and pkg-config. The installed tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(twite_kernel_runner PROPERTIES
  EXPORT_NAME kernel_runner EXCLUDE_FROM_ALL FALSE)
install(TARGETS twite twite_kernel_runner tensorflowlite_c EXPORT twite
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS twite_delegate LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
# The device runner needs the firmware compiler, which only the source tree has as a library.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${TWITE_ALIAS_HEADERS}/ TYPE INCLUDE
        PATTERN device_runner.h EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/twite)
install(EXPORT twite NAMESPACE twite:: FILE twite-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(twite-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/twite-config.cmake cmake/TwiteAddModel.cmake
              ${PROJECT_BINARY_DIR}/twite-config-version.cmake
        DESTINATION ${package_folder})

function(twite_install_pkg_config name description libraries)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

twite_install_pkg_config(twite "${PROJECT_DESCRIPTION}" "-ltwite -pthread -ldl")
twite_install_pkg_config(tensorflowlite_c "TensorFlow Lite's C API, on Twite" -ltensorflowlite_c)
