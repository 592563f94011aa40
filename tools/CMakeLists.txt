find_package(CLI11 REQUIRED)

set(tools operf opreport opannotate opexport opdiff opcontrol opimport oparchive opgprof ocount
  ophelp)
set(OPCORE_TOOLS ${tools} PARENT_SCOPE)
list(TRANSFORM tools APPEND .cpp OUTPUT_VARIABLE sources)

# The linker keeps the first copy of an inline function, so the best optimised files come first.
add_executable(opcore_tools profile_input.cpp ${sources} html_export.cpp command_line.cpp main.cpp)
set_target_properties(opcore_tools PROPERTIES OUTPUT_NAME opcore)
target_link_libraries(opcore_tools PRIVATE opcore::opcore opcore::disasm opcore_html CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS OPCORE_VERSION="${PROJECT_VERSION}")

# Little of any run is spent in these, and they compile in half the time this way.
set_source_files_properties(
  opexport.cpp opdiff.cpp opcontrol.cpp opimport.cpp html_export.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(
  oparchive.cpp opgprof.cpp ocount.cpp ophelp.cpp command_line.cpp main.cpp
  PROPERTIES COMPILE_OPTIONS -O0)

foreach(tool ${tools})
  add_custom_command(TARGET opcore_tools POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink opcore $<TARGET_FILE_DIR:opcore_tools>/${tool})
endforeach()
