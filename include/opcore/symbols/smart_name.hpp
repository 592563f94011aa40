#pragma once

#include <array>
#include <opcore/base/limits.hpp>
#include <opcore/base/text.hpp>

namespace opcore::detail {

/// OProfile's "smart" demangling: a C++ name without what the standard library supplies by default.
class smart_name {
 public:
  static std::string of(std::string name) {
    if (name.size() > limit::tidied_name_length) return name;
    for (const char* noise : {"__cxx11::", "__1::", "[abi:cxx11]", "(anonymous namespace)::"})
      replace(name, noise, "");
    // From the right, so that inner templates are tidy before their holder is looked at.
    for (std::size_t at = name.size();
         at > 0 && (at = name.rfind("std::", at - 1)) != std::string::npos;)
      if (at == 0 || !is_name_part(name[at - 1])) drop_defaults(name, at + 5);
    for (std::size_t at = 0; (at = name.find("std::", at)) != std::string::npos; ++at)
      if (at == 0 || !is_name_part(name[at - 1])) name.erase(at, 5);
    for (const std::string kind :
         {"string", "string_view", "ostream", "istream", "iostream", "ostringstream",
          "istringstream", "stringstream", "streambuf", "ifstream", "ofstream", "fstream"}) {
      for (const auto& [character, prefix] : {std::pair{"char", ""}, {"wchar_t", "w"}}) {
        replace(name, "basic_" + kind + "<" + character + "> >", prefix + kind + ">");
        replace(name, "basic_" + kind + "<" + character + ">", prefix + kind);
      }
    }
    return name;
  }

 private:
  static bool is_name_part(char c) {
    return c == '_' || c == ':' || (c >= '0' && c <= '9') ||
           ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  }

  static void replace(std::string& text, const std::string& from, const std::string& to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }

  static bool is_default(std::string_view argument) {
    constexpr std::array<std::string_view, 6> defaults{"std::allocator<",   "std::less<",
                                                       "std::char_traits<", "std::hash<",
                                                       "std::equal_to<",    "std::default_delete<"};
    return std::ranges::any_of(defaults,
                               [&](std::string_view each) { return argument.starts_with(each); });
  }

  /// Removes the trailing default arguments of the template whose name starts at `start`.
  static void drop_defaults(std::string& name, std::size_t start) {
    std::size_t open = start;
    while (open < name.size() && is_name_part(name[open])) ++open;
    if (open == name.size() || name[open] != '<') return;
    std::size_t cut = 0;
    std::size_t at = open + 1;
    for (int depth = 1; at < name.size(); ++at) {
      if (name[at] == '<' || name[at] == '(') ++depth;
      if ((name[at] == '>' || name[at] == ')') && --depth == 0) break;
      if (depth != 1 || name[at] != ',') continue;
      if (!is_default(trim(std::string_view{name}.substr(at + 1, 32)))) {
        cut = 0;
      } else if (cut == 0) {
        cut = at;
      }
    }
    if (cut != 0 && at < name.size()) name.replace(cut, at - cut, name[cut - 1] == '>' ? " " : "");
  }
};

}  // namespace opcore::detail
