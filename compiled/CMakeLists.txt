# The engine, compiled once. A program that links it sees only declarations, and so builds quickly.
add_library(opcore_compiled STATIC EXCLUDE_FROM_ALL files.cpp reports.cpp terminal.cpp)
add_library(opcore::compiled ALIAS opcore_compiled)
target_compile_definitions(opcore_compiled PUBLIC OPCORE_COMPILED)
target_link_libraries(opcore_compiled PUBLIC opcore::opcore)
set_target_properties(opcore_compiled PROPERTIES EXPORT_NAME compiled POSITION_INDEPENDENT_CODE ON)
# Otherwise position-independent code could not inline its own exported functions.
target_compile_options(opcore_compiled PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
