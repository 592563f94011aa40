find_package(Catch2 REQUIRED)
include(Catch)

# Tests are compiled for quick builds, with the standard library's own checks on.
add_compile_options(-O0 -UNDEBUG -D_GLIBCXX_ASSERTIONS)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE opcore::compiled Catch2::Catch2WithMain)
# They are one unit, so that their headers are compiled once. Each file has a namespace of its own.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
catch_discover_tests(unit_tests PROPERTIES SKIP_REGULAR_EXPRESSION Skipped:)
set_source_files_properties(unit/diff_simulation_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Each header must compile alone, which `scripts/test-full headers` checks. Together, in two units,
# they must link into one program.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/*.hpp)
foreach(header ${headers})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n")
  list(APPEND alone_sources ${source})
  string(APPEND all_includes "#include <${header}>\n")
endforeach()
add_library(each_header_alone OBJECT EXCLUDE_FROM_ALL ${alone_sources})
target_link_libraries(each_header_alone PRIVATE opcore::opcore)

file(CONFIGURE OUTPUT generated/whole_engine.hpp CONTENT "${all_includes}")
add_library(engine_unit OBJECT compile/engine_unit.cpp)
target_include_directories(engine_unit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(engine_unit PUBLIC opcore::opcore)
add_executable(two_units compile/two_units.cpp)
target_link_libraries(two_units PRIVATE engine_unit)
# The second unit is the same object file again, since compiling it takes long.
target_link_options(two_units PRIVATE $<TARGET_OBJECTS:engine_unit>)
add_test(NAME "The whole engine links into two translation units" COMMAND two_units)

add_executable(source_lines source_lines.cpp)
target_link_libraries(source_lines PRIVATE opcore::compiled)

add_library(public_interface OBJECT compile/public_interface.cpp)
target_link_libraries(public_interface PRIVATE opcore::compiled opcore::disasm)
