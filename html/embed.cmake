# Puts page.html, its styles and its modules together, and those of the SVG flame graph, as C++
# headers below FOLDER.
cmake_minimum_required(VERSION 3.21)
set(here ${CMAKE_CURRENT_LIST_DIR})

# Appends a module to `script`, after those that it imports. All then share one scope, so their
# top-level names must differ, and eslint.config.js allows only plain imports and exports.
function(add_module name)
  if(name IN_LIST added)
    return()
  endif()
  list(APPEND added ${name})
  file(READ ${here}/js/${name} text)
  set(import "\nimport {[^}]*} from \"\\./([a-z_]+\\.js)\"")
  string(REGEX MATCHALL "${import}" imports "\n${text}")
  foreach(each IN LISTS imports)
    string(REGEX REPLACE "${import}" "\\1" imported "${each}")
    add_module(${imported})
  endforeach()
  string(REGEX REPLACE "${import};" "" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  set(script "${script}${text}" PARENT_SCOPE)
  set(added ${added} PARENT_SCOPE)
endfunction()

# The name by which a content security policy allows a text: its SHA-256, in base64.
function(policy_hash result text)
  set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  foreach(at RANGE 0 63 3)
    string(SUBSTRING "${hex}00" ${at} 3 twelve_bits)
    foreach(shift 6 0)
      math(EXPR value "(0x${twelve_bits} >> ${shift}) & 63")
      string(SUBSTRING ${digits} ${value} 1 digit)
      string(APPEND encoded ${digit})
    endforeach()
  endforeach()
  string(SUBSTRING ${encoded} 0 43 encoded)
  set(${result} "'sha256-${encoded}='" PARENT_SCOPE)
endfunction()

function(write_header path definitions)
  file(WRITE ${FOLDER}/${path}.new "#pragma once
#pragma GCC system_header  // For its very long strings.
#include <string_view>
namespace opcore::detail {
${definitions}
}
")
  file(COPY_FILE ${FOLDER}/${path}.new ${FOLDER}/${path} ONLY_IF_DIFFERENT)
  file(REMOVE ${FOLDER}/${path}.new)
endfunction()

add_module(main.js)
foreach(name theme layout views)
  file(READ ${here}/css/${name}.css text)
  string(APPEND style "${text}")
endforeach()
policy_hash(script_hash "${script}")
policy_hash(style_hash "${style}")

file(READ ${here}/page.html page)
string(REPLACE "@SCRIPT_HASH@" "${script_hash}" page "${page}")
string(REPLACE "@STYLE_HASH@" "${style_hash}" page "${page}")
string(REPLACE "<style></style>" "<style>${style}</style>" page "${page}")
string(REPLACE "<script type=\"module\">" "<script type=\"module\">${script}" page "${page}")
string(REGEX REPLACE "[ \n]*@DATA@[ \n]*"
  ")page\";\ninline constexpr std::string_view html_after_data = R\"page(" page "${page}")
write_header(html/page_text.hpp
  "inline constexpr std::string_view html_before_data = R\"page(${page})page\";")

# Not every browser runs modules in SVG, so a block stands in for a module's scope.
unset(script)
unset(added)
add_module(svg_main.js)
file(READ ${here}/css/svg.css style)
if(script MATCHES "]]>" OR style MATCHES "[<&]")
  message(FATAL_ERROR "The SVG's script or style has characters that XML would take for markup.")
endif()
write_header(flame/script_text.hpp
  "inline constexpr std::string_view flame_style = R\"svg(\n${style})svg\";
inline constexpr std::string_view flame_script = R\"svg(\n\"use strict\";\n{${script}}\n)svg\";")
