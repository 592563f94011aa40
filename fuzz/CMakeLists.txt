# Needs clang. scripts/fuzz configures it with ASan and UBSan.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opcore_fuzz ${sources})
target_link_libraries(opcore_fuzz PRIVATE opcore::opcore opcore::disasm)
target_link_options(opcore_fuzz PRIVATE -fsanitize=fuzzer)
