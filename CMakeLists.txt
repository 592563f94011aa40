cmake_minimum_required(VERSION 3.21)
project(opcore VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A sampling profiler for Linux")

option(OPCORE_BUILD_TOOLS "Build operf, opreport and the other tools" ${PROJECT_IS_TOP_LEVEL})
option(OPCORE_BUILD_TESTS "Build the tests and examples" OFF)
option(OPCORE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/dependencies.cmake)

add_library(opcore INTERFACE)
add_library(opcore::opcore ALIAS opcore)
target_compile_features(opcore INTERFACE cxx_std_20)
target_include_directories(opcore INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(opcore INTERFACE ${OPCORE_ENGINE_LIBRARIES})

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/build_settings.cmake)
endif()

if(OPCORE_BUILD_TOOLS)
  add_subdirectory(agent)
  add_subdirectory(disasm)
  add_subdirectory(html)
  add_subdirectory(tools)
endif()

if(OPCORE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(test)
endif()
