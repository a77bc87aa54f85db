# What `cmake --install` and the Python wheel hold.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries that were found outside the loader's own folders stay within reach.
set_target_properties(firtune firtune_selector PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  # The wheel's Python package is the prefix. A wheel holds no links, so the library goes by its soname.
  install(TARGETS firtune RUNTIME DESTINATION firtune/bin COMPONENT wheel)
  install(FILES "$<TARGET_FILE:firtune_selector>" DESTINATION firtune/lib COMPONENT wheel)
  install(DIRECTORY selector/include DESTINATION firtune COMPONENT wheel)
  install(DIRECTORY bindings/tensorflow DESTINATION firtune/share COMPONENT wheel)
  if(FIRTUNE_LICENSES)  # of the libraries that scripts/wheel.sh builds in
    install(DIRECTORY "${FIRTUNE_LICENSES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT wheel)
  endif()
  return()
endif()

# A build folder is laid out like the wheel, so that the Python package also runs from a checkout.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/selector/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/bindings/tensorflow" "${PROJECT_BINARY_DIR}/share/tensorflow" SYMBOLIC)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/firtune")
install(TARGETS firtune)
install(TARGETS firtune_selector EXPORT firtune INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY selector/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT firtune NAMESPACE firtune:: FILE firtune-config.cmake DESTINATION "${package}")
write_basic_package_version_file(firtune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/firtune-config-version.cmake" DESTINATION "${package}")
