# This is also a project of its own, which uses an installed opcore:
#   cmake -S examples -B build-examples && cmake --build build-examples
if(NOT TARGET opcore::opcore)
  cmake_minimum_required(VERSION 3.21)
  project(opcore_examples LANGUAGES CXX)
  find_package(opcore REQUIRED COMPONENTS compiled disasm)
endif()

# opcore::opcore is header-only, and would do for all of these. With opcore::compiled they build sooner.
foreach(example custom_report profile_a_region tree_per_process gate_on_diff annotate_function
    export_own_source)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE opcore::compiled)
endforeach()
target_link_libraries(annotate_function PRIVATE opcore::disasm)

add_executable(custom_engine custom_engine.cpp)
target_link_libraries(custom_engine PRIVATE opcore::core)

# The region's functions keep their frames this way.
target_compile_options(profile_a_region PRIVATE -O0)
