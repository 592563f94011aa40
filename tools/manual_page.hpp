#pragma once

#include <fmt/format.h>

#include <opcore/base/text.hpp>

namespace opcore::tools {

/// What `--help` tells, for the man page and for completion.
struct tool_description {
  struct flag {
    std::vector<std::string> names;
    std::string kind;  ///< Of its value; empty if it takes none.
    std::string help;
  };

  std::string name;
  std::string usage;
  std::string purpose;
  std::string examples;
  std::vector<flag> flags{};
};

inline std::string roff(std::string_view text) {
  std::string safe = "\\&";
  for (const char c : text)
    safe += c == '\\'   ? "\\e"
            : c == '-'  ? "\\-"
            : c == '\'' ? "\\(aq"
            : c == '\n' ? "\n\\&"
                        : std::string{c};
  return safe;
}

inline std::string manual_page(const tool_description& tool, std::string_view version) {
  std::string_view rest = tool.purpose;
  const std::string_view first_line = detail::take_until(rest, '\n');
  std::string page = fmt::format(
      ".TH {0} 1 \"\" \"opcore {1}\" \"opcore manual\"\n.ad l\n.nh\n.SH NAME\n{0} \\- {2}\n.SH "
      "SYNOPSIS\n{3}\n.SH DESCRIPTION\n{4}\n",
      tool.name, version, roff(first_line.substr(0, first_line.find('.'))).substr(2),
      roff(tool.usage), roff(first_line));
  if (!rest.empty()) page += ".PP\n.nf\n" + roff(rest) + "\n.fi\n";
  page += ".SH OPTIONS\n";
  for (const tool_description::flag& each : tool.flags)
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(detail::join(each.names, ", ")),
                        roff(each.kind), roff(each.help));
  return page + ".SH EXAMPLES\n.nf\n" + roff(tool.examples) +
         "\n.fi\n.SH SEE ALSO\n.BR opcore (1)\nlists the tools. The whole manual starts at\n.I "
         "share/doc/opcore/README.md\nin the installation, as under\n.IR /usr .\n";
}

/// A line for each name of each flag: the name, its value's kind and its help, between tabs.
inline std::string flag_list(const tool_description& tool) {
  std::string list;
  for (const tool_description::flag& each : tool.flags)
    for (const std::string& name : each.names)
      list += fmt::format("{}\t{}\t{}\n", name, each.kind, each.help);
  return list;
}

}  // namespace opcore::tools
