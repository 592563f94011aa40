#pragma once

#include <map>
#include <opcore/base/lookup.hpp>
#include <opcore/base/text.hpp>
#include <utility>

namespace opcore::detail::python {

/// Before 3.11 a code object has only its own name. This finds in a module's source the classes and
/// functions around each line, which make up the rest of `__qualname__`.
class qualified_names {
 public:
  explicit qualified_names(std::string_view source) {
    source = without_byte_order_mark(source);
    std::uint32_t line = 1;
    std::uint32_t first_decorator = 0;
    while (!source.empty() && line < most_lines) {
      const std::uint32_t first = line;
      const std::string_view statement = take_statement(source, line);
      const std::size_t indent = statement.find_first_not_of(" \t\f\r\n");
      if (indent == std::string_view::npos || statement[indent] == '#') continue;
      if (statement[indent] == '@' && first_decorator == 0) first_decorator = first;
      add(statement.substr(indent), indent, first, first_decorator);
      if (statement[indent] != '@') first_decorator = 0;
    }
  }

  /// `name` alone if the source has no such function at that line, as when it has been edited.
  [[nodiscard]] std::string of(const std::string& name, std::uint32_t first_line) const {
    if (name == "<module>") return name;
    if (name.starts_with('<')) {
      const auto* around = last_up_to(prefixes_, first_line);
      return around != nullptr ? around->second + name : name;
    }
    const auto* defined = find_value(definitions_, first_line);
    const bool is_same = defined != nullptr && (*defined == name || defined->ends_with("." + name));
    return is_same ? *defined : name;
  }

 private:
  static constexpr std::uint32_t most_lines = 200'000;
  static constexpr std::size_t longest_prefix = 1024;

  /// One logical line, which goes on inside brackets and strings, and after a backslash.
  static std::string_view take_statement(std::string_view& source, std::uint32_t& line) {
    std::size_t at = 0;
    std::string_view quote;
    for (int depth = 0; at < source.size(); ++at) {
      const std::string_view rest = source.substr(at);
      if (rest[0] == '\n' && depth <= 0 && quote.size() < 3) break;
      if (rest[0] == '\\') {
        at += rest.starts_with("\\\r\n") ? 2 : 1;
      } else if (!quote.empty()) {
        if (rest.starts_with(quote)) at += std::exchange(quote, {}).size() - 1;
      } else if (rest[0] == '#') {
        at += std::min(rest.find('\n'), rest.size()) - 1;
      } else if (rest[0] == '"' || rest[0] == '\'') {
        quote = rest.substr(0, rest.starts_with(R"(""")") || rest.starts_with("'''") ? 3 : 1);
        at += quote.size() - 1;
      } else {
        depth += std::string_view{"([{"}.find(rest[0]) != std::string_view::npos ? 1 : 0;
        depth -= std::string_view{")]}"}.find(rest[0]) != std::string_view::npos ? 1 : 0;
      }
    }
    const std::string_view taken = source.substr(0, at + 1);
    source.remove_prefix(taken.size());
    line += static_cast<std::uint32_t>(std::ranges::count(taken, '\n'));
    return taken;
  }

  void add(std::string_view statement, std::size_t indent, std::uint32_t line,
           std::uint32_t first_decorator) {
    while (!open_.empty() && open_.back().first >= indent) open_.pop_back();
    const std::string prefix = open_.empty() ? "" : open_.back().second;
    if (prefixes_.empty() || prefixes_.rbegin()->second != prefix) prefixes_[line] = prefix;
    std::string_view keyword = take_word(statement);
    if (keyword == "async") keyword = take_word(statement);
    if (keyword != "def" && keyword != "class") return;
    const std::string name =
        prefix + std::string{trim(statement.substr(0, statement.find_first_of("(:[")))};
    if (name.size() > longest_prefix) return;
    definitions_[first_decorator != 0 ? first_decorator : line] = name;
    open_.emplace_back(indent, name + (keyword == "def" ? ".<locals>." : "."));
  }

  std::vector<std::pair<std::size_t, std::string>> open_;  // Indentation and prefix.
  std::map<std::uint32_t, std::string> prefixes_;          // From each line on.
  std::map<std::uint32_t, std::string> definitions_;
};

}  // namespace opcore::detail::python
