#pragma once

#include <opcore/base/text.hpp>

namespace opcore::detail::v8 {

/// V8 calls a function's code `KIND:TIERfunction`.
struct code_name {
  std::string_view kind;
  std::string_view function;  ///< With its place, and the same in every tier.

  /// Nothing for the name of any other code.
  static std::optional<code_name> parse(std::string_view text) {
    if (text.find(':') == std::string_view::npos) return std::nullopt;
    const std::string_view kind = take_until(text, ':');
    if (kind != "JS" && kind != "Eval" && kind != "Script" && kind != "Function" &&
        kind != "LazyCompile" && kind != "InterpretedFunction")
      return std::nullopt;
    if (text.starts_with("o+") || text.starts_with("o*"))
      text.remove_prefix(1);  // Entered in a loop.
    if (text.find_first_of("~^+*") == 0) text.remove_prefix(1);
    if (text.starts_with('\'')) text.remove_prefix(1);  // Specialized for its context.
    return code_name{kind, text};
  }
};

}  // namespace opcore::detail::v8
