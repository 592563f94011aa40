add_library(opcore_html INTERFACE)
