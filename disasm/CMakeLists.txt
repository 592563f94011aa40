# The disassemblers. Capstone's and Zydis's headers are seen only here.
find_path(OPCORE_CAPSTONE_INCLUDE capstone.h PATH_SUFFIXES capstone REQUIRED)
find_library(OPCORE_CAPSTONE capstone REQUIRED)
file(STRINGS ${OPCORE_CAPSTONE_INCLUDE}/capstone.h version REGEX "define CS_API_MAJOR")
string(REGEX MATCH "[0-9]+" version "${version}")
if(NOT version MATCHES "^[45]$")
  message(FATAL_ERROR "opcore needs Capstone 4 or 5, and ${OPCORE_CAPSTONE_INCLUDE} has version "
    "${version}. Name another with -DOPCORE_CAPSTONE_INCLUDE and -DOPCORE_CAPSTONE.")
endif()
set(OPCORE_CAPSTONE_VERSION ${version} PARENT_SCOPE)
find_path(OPCORE_ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
find_library(OPCORE_ZYDIS Zydis REQUIRED)
opcore_find_zydis()

add_library(opcore_disasm STATIC
  aarch64_atomic_disassembly.cpp arm_disassembly_text.cpp x86_disassembly_text.cpp
  capstone_disassembler.cpp zydis_disassembler.cpp combined_disassembler.cpp
  aarch64_effects.cpp x86_64_effects.cpp)
add_library(opcore::disasm ALIAS opcore_disasm)
target_include_directories(opcore_disasm PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(opcore_disasm SYSTEM PRIVATE
  ${OPCORE_CAPSTONE_INCLUDE} ${OPCORE_ZYDIS_INCLUDE})
target_link_libraries(opcore_disasm PUBLIC opcore::core PRIVATE opcore::zydis ${CMAKE_DL_LIBS})
set_target_properties(opcore_disasm PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Capstone is not linked but loaded on first use: from the loader's path, or else from here.
cmake_path(GET OPCORE_CAPSTONE PARENT_PATH capstone_folder)
set_source_files_properties(capstone_disassembler.cpp PROPERTIES
  COMPILE_DEFINITIONS OPCORE_CAPSTONE_FOLDER="${capstone_folder}")

if(OPCORE_BUILD_TESTS)
  add_executable(disassemble_text ${PROJECT_SOURCE_DIR}/test/programs/disassemble_text.cpp)
  target_link_libraries(disassemble_text PRIVATE opcore::opcore opcore::disasm)
  add_executable(follow_code ${PROJECT_SOURCE_DIR}/test/programs/follow_code.cpp)
  target_link_libraries(follow_code PRIVATE opcore::opcore opcore::disasm)
endif()
