# Run on installation: has each of `programs` write its man page into the folder `pages`.
foreach(tool ${programs})
  cmake_path(GET tool FILENAME name)
  execute_process(COMMAND ${emulator} ${tool} --describe=man OUTPUT_VARIABLE page
    COMMAND_ERROR_IS_FATAL ANY)
  # It may be root's, from an earlier installation.
  file(REMOVE ${pages}/${name}.1)
  file(WRITE ${pages}/${name}.1 "${page}")
endforeach()
