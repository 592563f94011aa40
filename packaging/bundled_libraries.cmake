# Runs when the archive is packed. It puts the shared libraries that `program` needs in
# `library_folder`, and the licences of all that is bundled or compiled in into `licence_folder`.

# The C library belongs to the machine.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} MODULES ${loaded_later}
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread)\\.so")
file(INSTALL ${libraries} ${loaded_later} DESTINATION ${library_folder} FOLLOW_SYMLINK_CHAIN)

foreach(file ${libraries} ${loaded_later} ${compiled_in})
  # dpkg knows a file under either /lib or /usr/lib.
  file(REAL_PATH ${file} file)
  string(REGEX REPLACE "^/usr/" "*/" pattern ${file})
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owner}")
  if(NOT EXISTS /usr/share/doc/${package}/copyright)
    message(FATAL_ERROR "The licence of ${file} was not found. "
      "The archive can be made only from the packages of Debian or Ubuntu.")
  endif()
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  file(INSTALL ${licence} DESTINATION ${licence_folder} RENAME ${package})
endforeach()
# Those files refer to these texts.
file(INSTALL /usr/share/common-licenses DESTINATION ${licence_folder})
