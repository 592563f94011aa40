find_package(CLI11 REQUIRED)

set(tools operf opreport opannotate opexport opdiff opcontrol opimport oparchive opgprof ocount
  ophelp)
set(OPCORE_TOOLS ${tools} PARENT_SCOPE)
list(TRANSFORM tools APPEND .cpp OUTPUT_VARIABLE sources)

add_executable(opcore_tools ${sources} profile_input.cpp html_export.cpp main.cpp command_line.cpp)
set_target_properties(opcore_tools PROPERTIES OUTPUT_NAME opcore UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_link_libraries(opcore_tools PRIVATE opcore::opcore opcore::disasm opcore_html CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS OPCORE_VERSION="${PROJECT_VERSION}")

# Most of a file's compile time goes to the engine's headers, so files that share them are one unit.
set_source_files_properties(operf.cpp opcontrol.cpp ocount.cpp ophelp.cpp main.cpp
  PROPERTIES UNITY_GROUP recording)
set_source_files_properties(profile_input.cpp opreport.cpp opannotate.cpp opexport.cpp opdiff.cpp
  opimport.cpp oparchive.cpp opgprof.cpp html_export.cpp PROPERTIES UNITY_GROUP reading)
# It is mostly CLI11. The linker keeps the first copy of an inline function, so this file is last.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(tool ${tools})
  add_custom_command(TARGET opcore_tools POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink opcore $<TARGET_FILE_DIR:opcore_tools>/${tool})
endforeach()
