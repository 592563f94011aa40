# Finds what the engine needs, and lists it in OPCORE_ENGINE_LIBRARIES.
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(range-v3 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPCORE_SYSTEM REQUIRED IMPORTED_TARGET GLOBAL
  libelf libdw libzstd zlib libdeflate liblz4 liblzma libxxhash)
find_library(OPCORE_IBERTY iberty REQUIRED)
find_library(OPCORE_PFM pfm REQUIRED)

# protozero is headers only, and comes with no CMake package.
find_path(OPCORE_PROTOZERO protozero/pbf_reader.hpp REQUIRED)
add_library(opcore::protozero INTERFACE IMPORTED GLOBAL)
target_include_directories(opcore::protozero INTERFACE ${OPCORE_PROTOZERO})

set(OPCORE_ENGINE_LIBRARIES
  Boost::headers range-v3::range-v3 fmt::fmt nlohmann_json::nlohmann_json opcore::protozero
  PkgConfig::OPCORE_SYSTEM ${OPCORE_IBERTY} ${OPCORE_PFM} Threads::Threads ${CMAKE_DL_LIBS})
