find_package(CLI11 REQUIRED)

set(tools operf opreport opannotate opexport opdiff opcontrol oparchive opgprof opimport ocount
  ophelp)
list(TRANSFORM tools APPEND .cpp OUTPUT_VARIABLE sources)

add_executable(opcore_tools ${sources} html_export.cpp profile_input.cpp command_line.cpp main.cpp)
set_target_properties(opcore_tools PROPERTIES OUTPUT_NAME opcore)
target_link_libraries(opcore_tools PRIVATE opcore::opcore opcore::disasm opcore_html CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS OPCORE_VERSION="${PROJECT_VERSION}")

# Little of any run is spent in these, and they compile in half the time this way.
set_source_files_properties(
  command_line.cpp main.cpp oparchive.cpp opgprof.cpp ocount.cpp ophelp.cpp opannotate.cpp
  opdiff.cpp opcontrol.cpp opexport.cpp html_export.cpp
  PROPERTIES COMPILE_OPTIONS -O1)

foreach(tool ${tools})
  add_custom_command(TARGET opcore_tools POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink opcore $<TARGET_FILE_DIR:opcore_tools>/${tool})
endforeach()
