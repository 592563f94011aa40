add_library(opagent SHARED opagent.cpp)
target_include_directories(opagent PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(opagent PRIVATE cxx_std_20)
target_link_options(opagent PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/opagent.map)
set_target_properties(opagent PROPERTIES
  VERSION 1.0.0 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/oprofile)

# What operf preloads needs only the C library. It is optimized in every build, since it slows its host.
add_library(opheap MODULE heap/opheap.cpp)
add_library(opnode MODULE opnode.cpp)
foreach(library opheap opnode)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(${library} PRIVATE cxx_std_20)
  target_compile_options(${library} PRIVATE -O2 -fno-exceptions -U_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE -fno-lto)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${library} PRIVATE LINKER:--as-needed,-z,now,-z,nodelete)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
target_compile_options(opheap PRIVATE -fasynchronous-unwind-tables -fno-plt -fno-builtin-malloc -fvisibility=hidden)
target_link_libraries(opheap PRIVATE pthread)

if(OPCORE_SANITIZE)  # They are loaded by programs that have no sanitizer's runtime.
  foreach(library opagent opheap opnode)
    target_compile_options(${library} PRIVATE -fno-sanitize=all)
    target_link_options(${library} PRIVATE -fno-sanitize=all)
  endforeach()
endif()
