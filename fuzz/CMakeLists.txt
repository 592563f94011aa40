# Needs clang. scripts/fuzz configures it with ASan and UBSan.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opcore_fuzz ${sources})
set_target_properties(opcore_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)
target_link_libraries(opcore_fuzz PRIVATE opcore::opcore opcore::disasm)
target_link_options(opcore_fuzz PRIVATE -fsanitize=fuzzer)
