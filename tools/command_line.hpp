#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace opcore::tools {

using arguments = std::vector<std::string>;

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
