#pragma once

#include <opcore/base/text.hpp>

namespace opcore::detail {

/// `Cart.total` for `camlCart__total_123`, or for `camlCart.total_123` and `camlCart$total_123` as
/// OCaml 5 writes it. An anonymous function keeps its number, which is all that it has.
inline std::optional<std::string> demangle_ocaml(std::string_view name) {
  constexpr std::string_view prefix = "caml";
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (name.empty() || name[0] < 'A' || name[0] > 'Z') return std::nullopt;

  const std::size_t stamp = name.find_last_not_of("0123456789");
  const bool has_stamp = name[stamp] == '_' && stamp + 1 < name.size();
  const std::string_view path = has_stamp ? name.substr(0, stamp) : name;
  // Where `$` separates, an escape starts with two.
  const std::size_t dollar = path.find('$');
  const auto is_code = [&](std::size_t at) {
    const auto code = at + 2 <= path.size() ? parse_number(path.substr(at, 2), 16) : std::nullopt;
    return code && *code > 0x20 && *code < 0x7f;
  };
  const bool dollar_separates = dollar != std::string_view::npos &&
                                path.find('.') == std::string_view::npos &&
                                (path.find("__") > dollar || !is_code(dollar + 1) ||
                                 path.find("$$") != std::string_view::npos);
  const std::string_view escape = dollar_separates ? "$$" : "$";

  std::string plain;
  bool is_qualified = false;
  for (std::size_t at = 0; at < path.size();) {
    const std::string_view rest = path.substr(at);
    if (rest.starts_with(escape) && is_code(at + escape.size())) {
      plain += static_cast<char>(parse_number(rest.substr(escape.size(), 2), 16).value_or(0));
      at += escape.size() + 2;
    } else if (rest.starts_with("__") || rest[0] == '.' || rest[0] == '$') {
      plain += '.';
      is_qualified = true;
      at += rest[0] == '_' ? 2 : 1;
    } else {
      plain += path[at++];
    }
  }
  if (!is_qualified) return std::nullopt;
  return plain.ends_with(".fun") ? plain.append(name.substr(path.size())) : plain;
}

}  // namespace opcore::detail
