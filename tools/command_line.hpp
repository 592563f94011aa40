#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace opcore::tools {

using arguments = std::vector<std::string>;

// Values of flags. Each throws an error that says what to write.
std::size_t choose(const std::string& text, const std::vector<std::string_view>& choices,
                   const char* what);
double parse_threshold(const std::string& text);
/// A number of percent, with or without its sign; negative if it is not one.
double parse_percentage(const std::string& text);
std::chrono::nanoseconds parse_duration(const std::string& text);
/// A positive whole number. `what` is as in "a depth".
std::uint32_t parse_count(const std::string& text, std::string_view what);
/// For a word that may also be part of a profile specification.
bool names_a_file(const std::string& word);

/// A tool's flags. It keeps CLI11, which is slow to compile, in one file.
/// Names are written as in "-o,--output-file". A later value replaces an earlier one.
class command_line {
 public:
  command_line(const std::string& usage, const std::string& purpose, const std::string& examples);
  command_line(const command_line&) = delete;
  command_line& operator=(const command_line&) = delete;
  ~command_line();

  void flag(const std::string& names, bool& is_set, const std::string& help);
  /// `--name` gives "true", and `--name=VALUE` that value.
  void flag(const std::string& names, std::string& value, const std::string& help);
  void flag(const std::string& names, std::function<void()> on_set, const std::string& help);

  /// `take` sees each value, in order, and may throw `opcore::error`.
  void option(const std::string& names, const std::string& kind,
              std::function<void(const std::string&)> take, const std::string& help);
  void option(const std::string& names, const std::string& kind, std::string& value,
              const std::string& help);
  /// Repeatable. Each use adds one value.
  void repeated(const std::string& names, const std::string& kind, arguments& values,
                const std::string& help);
  /// Repeatable. Each use adds a comma-separated list.
  void list(const std::string& names, const std::string& kind, arguments& values,
            const std::string& help);

  /// One of `choices`, which are in the order of the enumeration's values. `what` is as in "a
  /// format".
  template <class Value>
  void choice(const std::string& names, const std::string& kind, Value& value,
              const std::vector<std::string_view>& choices, const char* what,
              const std::string& help) {
    option(
        names, kind,
        [=, &value](const std::string& text) { value = Value(choose(text, choices, what)); }, help);
  }
  /// A percentage from 0 to 100.
  template <class Value>
  void threshold(const std::string& names, Value& value, const std::string& help) {
    option(
        names, "PERCENT", [&value](const std::string& text) { value = parse_threshold(text); },
        help);
  }

  /// One of OProfile's flags that has no meaning now. It takes a value if `kind` is not empty.
  void obsolete(const std::string& names, const std::string& kind, const std::string& reason);

  /// Lets the tool give -h another meaning.
  void free_short_help();

  /// Returns the words that are not flags. Throws `finished` after `--help` and `--version`.
  arguments parse(const arguments& given);
  /// The same, but flags end at the first other word, which starts a command.
  arguments parse_until_command(const arguments& given);

  struct finished {};

 private:
  struct parser;
  std::unique_ptr<parser> parser_;
};

}  // namespace opcore::tools
