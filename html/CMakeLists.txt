file(GLOB parts CONFIGURE_DEPENDS js/*.js css/*.css)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake page.html ${parts}
  COMMENT "Embedding the HTML report"
  VERBATIM)

add_library(opcore_html STATIC ${page})
target_include_directories(opcore_html PUBLIC include)
target_compile_options(opcore_html PRIVATE -Wno-overlength-strings)
