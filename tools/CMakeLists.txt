find_package(CLI11 REQUIRED)

set(recording_tools operf opcontrol ocount ophelp)
set(reading_tools opreport opview opannotate opexport opdiff opimport oparchive opgprof)
set(OPCORE_TOOLS ${recording_tools} ${reading_tools} PARENT_SCOPE)

add_executable(opcore_tools main.cpp command_line.cpp)
set_target_properties(opcore_tools PROPERTIES OUTPUT_NAME opcore UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_link_libraries(opcore_tools PRIVATE opcore::compiled opcore::disasm CLI11::CLI11)
add_dependencies(opcore_tools opheap opnode)
include(GNUInstallDirs)
file(RELATIVE_PATH way_to_hook ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/opcore)
target_compile_definitions(opcore_tools PRIVATE OPCORE_HOOK_FOLDER="${way_to_hook}")
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS OPCORE_VERSION="${PROJECT_VERSION}")

# Most of a file's compile time goes to its headers, so files that share them are one unit.
set_source_files_properties(main.cpp PROPERTIES UNITY_GROUP recording)
foreach(group recording reading)
  foreach(tool ${${group}_tools})
    target_sources(opcore_tools PRIVATE ${tool}.cpp)
    set_source_files_properties(${tool}.cpp PROPERTIES UNITY_GROUP ${group})
    add_custom_command(TARGET opcore_tools POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E create_symlink opcore $<TARGET_FILE_DIR:opcore_tools>/${tool})
  endforeach()
endforeach()
