# How opcore's own programs are built. A project that uses the engine gets none of this.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(OPCORE_CCACHE ccache)
if(OPCORE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let checkouts in different folders share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${OPCORE_CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # gcc 12 reports overlaps inside std::string that cannot happen (gcc bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  # libstdc++ 12's stable_sort calls a function that it deprecates, and clang 19 blames the caller.
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("#include <version>\nstatic_assert(_GLIBCXX_RELEASE == 12); int main() {}"
    OPCORE_HAS_LIBSTDCXX_12)
  if(OPCORE_HAS_LIBSTDCXX_12)
    add_compile_options(-Wno-deprecated-declarations)
  endif()
endif()
if(OPCORE_WERROR)
  add_compile_options(-Werror)
endif()
add_link_options(LINKER:--as-needed)

set(OPCORE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(OPCORE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${OPCORE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${OPCORE_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer_exceptions.txt)
  endif()
endif()
