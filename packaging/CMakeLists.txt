# What `cmake --install` and `cpack` deliver: the components "tools" and "dev".
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opcore)
set_target_properties(opcore_core PROPERTIES EXPORT_NAME core)
install(TARGETS opcore_core opcore EXPORT opcore INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE COMPONENT dev)
write_basic_package_version_file(opcore-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES opcore-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/opcore-config-version.cmake
  ${PROJECT_SOURCE_DIR}/cmake/dependencies.cmake DESTINATION ${config_folder} COMPONENT dev)
if(TARGET opcore_demangler)
  install(TARGETS opcore_demangler EXPORT opcore ARCHIVE COMPONENT dev)
endif()

if(OPCORE_BUILD_TOOLS)
  include(tools.cmake)
  set_target_properties(opcore_disasm PROPERTIES EXPORT_NAME disasm)
  install(TARGETS opcore_compiled opcore_disasm EXPORT opcore ARCHIVE COMPONENT dev)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/disasm/include/ TYPE INCLUDE COMPONENT dev)
  include(archive.cmake)
  include(debian.cmake)
  include(CPack)
endif()

install(EXPORT opcore NAMESPACE opcore:: FILE opcore-targets.cmake DESTINATION ${config_folder}
  COMPONENT dev)
