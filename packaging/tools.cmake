# The tools and what goes with them.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tools)

install(TARGETS opcore_tools)
list(TRANSFORM OPCORE_TOOLS PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ OUTPUT_VARIABLE links)
install(FILES ${links} TYPE BIN)
install(TARGETS opheap opnode LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/opcore)

# Programs built for OProfile look for the agent here.
install(TARGETS opagent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/oprofile
  COMPONENT tools NAMELINK_COMPONENT dev)
install(FILES ${PROJECT_SOURCE_DIR}/agent/opagent.h TYPE INCLUDE COMPONENT dev)

# Each tool writes its own man page, which a cross build can have only through an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1)
  install(CODE "
    set(emulator \"${CMAKE_CROSSCOMPILING_EMULATOR}\")
    set(programs \"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/opcore;${links}\")
    set(pages \"${CMAKE_CURRENT_BINARY_DIR}/man1\")
    include(\"${CMAKE_CURRENT_SOURCE_DIR}/man_pages.cmake\")")
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
endif()

foreach(tool opcore ${OPCORE_TOOLS})
  install(FILES completion.bash RENAME ${tool}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(FILES completion.zsh RENAME _opcore DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES opcore.service DESTINATION lib/systemd/system)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
  ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
