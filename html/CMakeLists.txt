# The page becomes a header when configuring, so that the engine needs no compiled part for it.
file(GLOB parts CONFIGURE_DEPENDS js/*.js css/*.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS embed.cmake page.html ${parts})
execute_process(COMMAND ${CMAKE_COMMAND}
  -DOUTPUT=${PROJECT_BINARY_DIR}/include/opcore/formats/detail/html/page_text.hpp
  -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(opcore INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
