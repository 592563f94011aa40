add_library(opagent SHARED opagent.cpp)
target_include_directories(opagent PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(opagent PRIVATE cxx_std_20)
target_link_options(opagent PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/opagent.map)
set_target_properties(opagent PROPERTIES
  VERSION 1.0.0 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/oprofile)
if(OPCORE_SANITIZE)  # It is loaded by programs that have no sanitizer's runtime.
  target_compile_options(opagent PRIVATE -fno-sanitize=all)
  target_link_options(opagent PRIVATE -fno-sanitize=all)
endif()
