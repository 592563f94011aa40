# The page and the SVG's script become headers when configuring, so that the engine needs no
# compiled part for them.
file(GLOB parts CONFIGURE_DEPENDS js/*.js css/*.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS embed.cmake page.html ${parts})
execute_process(COMMAND ${CMAKE_COMMAND}
  -DFOLDER=${PROJECT_BINARY_DIR}/include/opcore/formats/detail
  -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(opcore INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
