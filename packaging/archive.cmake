# The component "bundled", which only `cpack -G TGZ` takes: what the tools need on a machine that has
# nothing but the C library.
set(library_folder ${CMAKE_INSTALL_LIBDIR}/opcore)
file(RELATIVE_PATH way_there /${CMAKE_INSTALL_BINDIR} /${library_folder})
set_property(TARGET opcore_tools APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${way_there}")
# Unlike RUNPATH, RPATH also holds for what those libraries need in turn.
target_link_options(opcore_tools PRIVATE LINKER:--disable-new-dtags)

cmake_path(GET OPCORE_CAPSTONE PARENT_PATH capstone_folder)
find_file(OPCORE_CLI11_HEADER CLI/CLI.hpp)
find_file(OPCORE_RANGES_HEADER range/v3/all.hpp)
set(compiled_in ${OPCORE_LIBIBERTY} ${OPCORE_CLI11_HEADER} ${OPCORE_RANGES_HEADER}
  ${Boost_INCLUDE_DIRS}/boost/version.hpp ${OPCORE_PROTOZERO}/protozero/pbf_reader.hpp
  ${OPCORE_RAPIDJSON}/rapidjson/writer.h ${OPCORE_UTFCPP}/utf8.h)
if(TARGET opcore_demangler)
  list(APPEND compiled_in ${OPCORE_LLVM_INCLUDE}/llvm/Demangle/ItaniumDemangle.h)
endif()

install(CODE "
  set(program \"$<TARGET_FILE:opcore_tools>\")
  set(loaded_later \"${capstone_folder}/libcapstone.so.${OPCORE_CAPSTONE_VERSION}\")
  set(compiled_in \"${compiled_in}\")
  set(library_folder \"\${CMAKE_INSTALL_PREFIX}/${library_folder}\")
  set(licence_folder \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DOCDIR}/licences\")
  include(\"${CMAKE_CURRENT_SOURCE_DIR}/bundled_libraries.cmake\")"
  COMPONENT bundled EXCLUDE_FROM_ALL)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_PACKAGE_FILE_NAME opcore-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/by_generator.cmake)
