#pragma once

#include <map>
#include <memory>
#include <opcore/base/v8_name.hpp>
#include <opcore/runtimes/source_frames.hpp>

namespace opcore::detail::v8 {

/// `file:///a%20b/c.mjs` as `/a b/c.mjs`. Anything else stays as it is.
inline std::string path_of_script(std::string_view script) {
  if (!script.starts_with("file:///")) return std::string{script};
  script.remove_prefix(7);
  std::string path;
  for (script = script.substr(0, script.find_first_of("?#")); !script.empty();) {
    const auto escaped = script[0] == '%' && script.size() >= 3
                             ? parse_number<std::uint8_t>(script.substr(1, 2), 16)
                             : std::nullopt;
    path += escaped ? static_cast<char>(*escaped) : script[0];
    script.remove_prefix(escaped ? 3 : 1);
  }
  return path;
}

/// Removes `:NUMBER` from the end, if it is there.
inline std::optional<std::uint32_t> take_last_number(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto number = parse_number<std::uint32_t>(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

/// The function that V8 calls `KIND:TIERname script:line:column`; node 18 gives no column. All
/// tiers are one function. The text of a regular expression or of a `data:` script may be the
/// program's data, so is left out.
inline source_function function_called(std::string_view text) {
  if (text.starts_with("RegExp")) return {"RegExp", "[node]"};
  const auto parts = code_name::parse(text);
  if (!parts) return {std::string{text.substr(0, 256)}, "[node]"};
  const std::string_view kind = parts->kind;
  std::string_view rest = parts->function;
  std::optional<std::uint32_t> line = take_last_number(rest);
  if (!line)  // WebAssembly
    return {std::string{trim(rest).empty() ? "(anonymous)" : trim(rest)}, "[node]"};
  if (const auto before_column = take_last_number(rest)) line = before_column;
  // Both the name, as in `get size`, and the path may have spaces.
  std::size_t space = std::string_view::npos;
  for (const std::string_view start :
       {" /", " file:", " node:", " data:", " ./", " [eval]", " [worker eval]"})
    space = std::min(space, rest.find(start));
  // Otherwise the script is the last word, or starts with a scheme such as webpack's.
  if (space == std::string_view::npos) space = rest.rfind(' ', rest.rfind("://"));
  const std::string_view name = space != std::string_view::npos ? rest.substr(0, space) : "";
  const std::string_view script = rest.substr(space + 1);
  const bool has_file = !script.empty() && !script.starts_with("data:");
  return {std::string{!name.empty()                        ? name
                      : kind == "Eval" || kind == "Script" ? "(script)"
                                                           : "(anonymous)"},
          has_file ? path_of_script(script) : "[eval]", *line};
}

/// The lines of V8's perf map, in the order in which they are written. A later one replaces those
/// that it overlaps, since the collector frees code.
class code_names {
 public:
  /// Code that was at an address before, and the last time that it is known to have been there.
  struct former {
    std::string text{};
    std::uint64_t seen_at = 0;
  };

  struct entry {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string text{};
    std::uint64_t read_at = 0;
    std::uint64_t seen_at = 0;         ///< When it was read, or last sampled.
    std::optional<former> replaced{};  ///< The latest that was another function's.
    std::optional<source_function> function{};
    std::optional<compiled_code> placed{};
  };

  void add(std::uint64_t start, std::uint64_t end, std::string_view text, std::uint64_t time) {
    constexpr std::size_t longest = 4096;
    entry added{start, end, std::string{text.substr(0, longest)}, time, time};
    auto next = entries_.upper_bound(start);
    if (next != entries_.begin() && std::prev(next)->second.end > start) --next;
    for (; next != entries_.end() && next->first < end; next = entries_.erase(next)) {
      entry& old = next->second;
      auto other = function_called(old.text).key != function_called(added.text).key
                       ? former{std::move(old.text), old.seen_at}
                   : old.read_at == time ? std::move(old.replaced)
                                         : std::nullopt;
      if (other && (!added.replaced || other->seen_at >= added.replaced->seen_at))
        added.replaced = std::move(other);
    }
    entries_.emplace(start, std::move(added));
  }

  /// Null if no line covers it.
  entry* find(std::uint64_t address) {
    auto* last = last_up_to(entries_, address);
    return last != nullptr && address < last->second.end ? &last->second : nullptr;
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  std::map<std::uint64_t, entry> entries_;
};

}  // namespace opcore::detail::v8
