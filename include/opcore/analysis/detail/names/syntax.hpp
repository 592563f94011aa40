#pragma once

#include <array>
#include <opcore/base/text.hpp>
#include <utility>

// The pieces of which demangled names of C++, Rust, D, Java and Go are made.
namespace opcore::detail {

inline constexpr std::string_view decimal_digits = "0123456789";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Bytes beyond ASCII are taken for letters.
inline bool is_word_character(char c) {
  return c == '_' || c == '$' || is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
         (c & 0x80) != 0;
}

inline bool opens_group(char c) { return c == '<' || c == '(' || c == '[' || c == '{'; }

inline void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

/// The length of the `operator<<` or `->` at `at`, whose signs are no brackets; 0 if there is none.
/// For a conversion, `new` and `delete` it is that of the word `operator`.
inline std::size_t operator_length(std::string_view text, std::size_t at) {
  constexpr std::string_view word = "operator";
  if (text[at] == '-') return text.substr(at, 2) == "->" ? 2 : 0;
  if (text[at] != 'o' || (at != 0 && is_word_character(text[at - 1])) ||
      text.substr(at, word.size()) != word)
    return 0;
  const std::string_view rest = text.substr(at + word.size());
  for (const std::string_view sign :
       {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "->", "<", ">"})
    if (rest.starts_with(sign)) return word.size() + sign.size();
  const std::size_t signs = std::min(rest.find_first_not_of("+-*/%^&|~!=,"), rest.size());
  return signs != 0 || rest.starts_with(' ') ? word.size() + signs : 0;
}

/// The position after the bracket that closes the one at `open`; `npos` if there is none.
inline std::size_t group_end(std::string_view text, std::size_t open) {
  std::size_t angles = 0;
  std::size_t others = 0;  // Within these, `<` and `>` may be comparisons.
  for (std::size_t at = open; at < text.size(); ++at) {
    const char c = text[at];
    if (const std::size_t length = operator_length(text, at)) {
      at += length - 1;
    } else if (c == '<' || c == '>') {
      if (others == 0) angles += c == '<' ? 1 : -1;
    } else if (opens_group(c)) {
      ++others;
    } else if ((c == ')' || c == ']' || c == '}') && others-- == 0) {
      break;
    }
    if (angles == 0 && others == 0) return at + 1;
  }
  return std::string_view::npos;
}

/// Where `wanted` first stands outside all brackets; `npos` if it does not.
inline std::size_t find_outside_groups(std::string_view text, std::string_view wanted) {
  for (std::size_t at = 0; at < text.size();) {
    if (text.compare(at, wanted.size(), wanted) == 0) return at;
    at = opens_group(text[at]) ? group_end(text, at)
                               : at + std::max<std::size_t>(operator_length(text, at), 1);
  }
  return std::string_view::npos;
}

/// A type without its arguments, which are added to `arguments`: `std::vector const&`.
inline std::string bare_type(std::string_view type, std::vector<std::string_view>& arguments) {
  std::string bare;
  for (std::size_t at = 0; at < type.size();) {
    const std::size_t sign = operator_length(type, at);
    const bool is_list = type[at] == '<' || type[at] == '(';
    const std::size_t end = is_list ? group_end(type, at) : at + std::max<std::size_t>(sign, 1);
    if (!is_list || end == std::string_view::npos) {
      bare += type.substr(at, end - at);
      at = end;
      continue;
    }
    std::string_view inside = type.substr(at + 1, end - at - 2);
    // gcc's debug information has `main()::<lambda(int)>`.
    if (inside.starts_with("lambda(") && bare.ends_with("::")) {
      bare += "{lambda}";
      inside = inside.substr(7, inside.size() - 8);
    }
    if (!inside.empty()) arguments.push_back(inside);
    at = end;
  }
  return std::string{trim(bare)};
}

/// A bare type without its namespaces or packages: `vector const&`.
inline std::string unqualified(std::string_view type) {
  std::string text;
  for (std::size_t at = 0; at < type.size(); ++at) {
    const bool is_scope = type.substr(at, 2) == "::";
    const bool is_package = (type[at] == '.' || type[at] == '/') && at != 0 &&
                            type[at - 1] != '.' && at + 1 < type.size() && type[at + 1] != '.';
    if (is_scope || is_package) {
      text.erase(text.find_last_of(" &*[") + 1);
      at += is_scope ? 1 : 0;
    } else {
      text += type[at];
    }
  }
  replace_all(text, "basic_string", "string");
  return text;
}

/// Drops `.isra.0`, `.cold` and the like. Other dots stay, because Go and Java names have them.
inline std::string_view without_clone_suffixes(std::string_view name) {
  constexpr std::array<std::string_view, 10> numbered{
      ".isra",  ".constprop", ".part",   ".cold",        ".lto_priv",
      ".clone", ".llvm",      ".__uniq", ".specialized", ".__part"};
  constexpr std::array<std::string_view, 5> plain{".cold", ".isra", ".constprop", ".lto_priv",
                                                  ".localalias"};
  for (;;) {
    std::string_view stem = name.substr(0, name.find_last_not_of(decimal_digits) + 1);
    const bool has_number = stem.size() < name.size() && stem.ends_with('.');
    stem = has_number ? stem.substr(0, stem.size() - 1) : name;
    const std::size_t dot = stem.rfind('.');
    if (dot == 0 || dot == std::string_view::npos) return name;
    const std::string_view suffix = stem.substr(dot);
    if ((has_number ? std::ranges::count(numbered, suffix) : std::ranges::count(plain, suffix)) ==
        0)
      return name;
    name = stem.substr(0, dot);
  }
}

}  // namespace opcore::detail
