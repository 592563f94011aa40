# LLVM's demangler, for the C++ names that libiberty refuses. It is all in headers, which are the
# same for every machine and are seen only here, so nothing links against LLVM.
file(GLOB llvm_folders /usr/lib/llvm-*/include)
list(FILTER llvm_folders INCLUDE REGEX "llvm-(19|[2-9][0-9])/")
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_path(OPCORE_LLVM_INCLUDE llvm/Demangle/ItaniumDemangle.h HINTS ${llvm_folders}
  NO_CMAKE_FIND_ROOT_PATH)
if(OPCORE_LLVM_INCLUDE)
  file(STRINGS ${OPCORE_LLVM_INCLUDE}/llvm/Config/llvm-config.h llvm_version
    REGEX "define LLVM_VERSION_MAJOR")
  string(REGEX MATCH "[0-9]+" llvm_version "${llvm_version}")
endif()
if(NOT llvm_version GREATER_EQUAL 19)
  message(WARNING "Without the headers of LLVM 19 or later, some C++ names stay mangled. "
    "Install them, or name their folder with -DOPCORE_LLVM_INCLUDE.")
  return()
endif()

add_library(opcore_demangler STATIC llvm_demangler.cpp)
target_include_directories(opcore_demangler SYSTEM PRIVATE ${OPCORE_LLVM_INCLUDE})
target_compile_definitions(opcore_demangler PUBLIC OPCORE_LLVM_DEMANGLER)
target_link_libraries(opcore_demangler PRIVATE opcore::core)
set_target_properties(opcore_demangler PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME demangler)
