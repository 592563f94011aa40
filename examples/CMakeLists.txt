# This is also a project of its own, which uses an installed opcore:
#   cmake -S examples -B build-examples && cmake --build build-examples
if(NOT TARGET opcore::opcore)
  cmake_minimum_required(VERSION 3.21)
  project(opcore_examples LANGUAGES CXX)
  find_package(opcore REQUIRED)
endif()

add_executable(custom_report custom_report.cpp)
target_link_libraries(custom_report PRIVATE opcore::opcore)

add_executable(profile_a_region profile_a_region.cpp)
target_link_libraries(profile_a_region PRIVATE opcore::opcore)

add_executable(custom_engine custom_engine.cpp)
target_link_libraries(custom_engine PRIVATE opcore::core)

# They compile sooner this way, and the region's functions keep their frames.
foreach(example custom_report profile_a_region custom_engine)
  target_compile_options(${example} PRIVATE -O0)
endforeach()
