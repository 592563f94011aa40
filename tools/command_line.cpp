#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <opcore/base/duration.hpp>
#include <opcore/base/pattern.hpp>
#include <opcore/formats/detail/text_sink.hpp>

#include "manual_page.hpp"
#include "tools.hpp"

namespace opcore::tools {
namespace {

class usage_formatter : public CLI::Formatter {
 public:
  explicit usage_formatter(std::string usage) : usage_{std::move(usage)} { column_width(34); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: " + usage_ + "\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 || option->get_type_name().empty()
               ? ""
               : " " + option->get_type_name();
  }

 private:
  std::string usage_;
};

[[noreturn]] void print_and_finish(const std::string& text) {
  detail::text_sink out;
  out.write(text);
  out.finish();
  throw command_line::finished{};
}

bool is_flag(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

}  // namespace

std::size_t choose(const std::string& text, const std::vector<std::string_view>& choices,
                   const char* what) {
  return detail::choose(text, choices, what);
}

double parse_percentage(const std::string& text) {
  return detail::parse_decimal(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)))
      .value_or(-1);
}

std::uint32_t parse_count(const std::string& text, std::string_view what) {
  const std::uint32_t value = detail::parse_number<std::uint32_t>(text).value_or(0);
  if (value == 0)
    throw error{"'" + text + "' is not " + std::string{what}, "", "Give a positive whole number."};
  return value;
}

double parse_threshold(const std::string& text) {
  const double value = parse_percentage(text);
  if (!(value >= 0 && value <= 100))
    throw error{"'" + text + "' is not a threshold", "",
                "Give a percentage from 0 to 100, such as 2.5."};
  return value;
}

std::chrono::nanoseconds parse_duration(const std::string& text) {
  return detail::parse_duration(text);
}

bool names_a_file(const std::string& word) { return detail::exists(word); }

struct command_line::parser {
  CLI::App app;
  std::string tool;

  [[nodiscard]] tool_description described(tool_description about) const {
    for (const CLI::Option* each : app.get_options()) {
      if (each->get_group().empty()) continue;
      auto& added = about.flags.emplace_back();
      for (const std::string& name : each->get_snames()) added.names.push_back("-" + name);
      for (const std::string& name : each->get_lnames()) added.names.push_back("--" + name);
      added.kind = each->get_items_expected_max() > 0 ? each->get_type_name() : "";
      added.help = each->get_description();
    }
    return about;
  }

  [[nodiscard]] error misuse(const std::string& cause, const std::string& hint = {}) const {
    return error{cause, "", hint + "'" + tool + " --help' lists the flags."};
  }

  [[nodiscard]] error unknown(const std::string& word) const {
    arguments known;
    for (const CLI::Option* each : app.get_options())
      for (const std::string& name : each->get_lnames()) known.push_back("--" + name);
    const std::string name = word.substr(0, word.find('='));
    return misuse("unknown flag " + name, detail::suggestion(name, known));
  }

  [[nodiscard]] bool takes_value(const std::string& name) const {
    const CLI::Option* found = app.get_option_no_throw(name);
    return found != nullptr && found->get_items_expected_max() > 0;
  }

  /// In a bundle such as -gF500, the first flag that takes a value takes the rest.
  [[nodiscard]] bool takes_next_word(const std::string& word) const {
    if (word.starts_with("--")) return takes_value(word);
    for (std::size_t i = 1; i < word.size(); ++i)
      if (takes_value({'-', word[i]})) return i + 1 == word.size();
    return false;
  }

  /// Words that are not flags are kept from CLI11, which would strip their brackets.
  arguments parse(const arguments& given, bool stops_at_word) {
    arguments flags;
    arguments words;
    for (auto next = given.begin(); next != given.end(); ++next) {
      if (*next == "--" || (stops_at_word && !is_flag(*next))) {
        words.insert(words.end(), *next == "--" ? next + 1 : next, given.end());
        break;
      }
      (is_flag(*next) ? flags : words).push_back(*next);
      // OProfile takes -t=5 too.
      if (next->size() > 3 && is_flag(*next) && (*next)[2] == '=') flags.back().erase(2, 1);
      if (is_flag(*next) && takes_next_word(*next) && next + 1 != given.end())
        flags.push_back(*++next);
    }
    std::ranges::reverse(flags);
    try {
      app.parse(flags);
    } catch (const CLI::CallForHelp&) {
      print_and_finish(std::string{detail::trim(app.help())} + "\n");
    } catch (const CLI::ParseError& problem) {
      throw misuse(problem.what());
    }
    if (const auto rest = app.remaining(); !rest.empty()) throw unknown(rest.front());
    return words;
  }
};

command_line::command_line(const std::string& usage, const std::string& purpose,
                           const std::string& examples)
    : parser_{std::make_unique<parser>()} {
  parser_->tool = usage.substr(0, usage.find(' '));
  parser_->app.description(purpose)->footer("Examples:\n" + examples)->allow_extras();
  parser_->app.formatter(std::make_shared<usage_formatter>(usage));
  parser_->app.set_help_flag("-h,-?,--help,--usage", "Show this help");
  flag(
      "-v,--version", [this] { print_and_finish(parser_->tool + ": opcore " OPCORE_VERSION "\n"); },
      "Show the version");
  // For the installation's man pages and completion; `--help` does not list it.
  const auto describe = [this, about = tool_description{parser_->tool, usage, purpose, examples}](
                            const std::string& form) {
    const tool_description whole = parser_->described(about);
    print_and_finish(form == "man" ? manual_page(whole, OPCORE_VERSION) : flag_list(whole));
  };
  parser_->app.add_option_function<std::string>("--describe", describe)->group("");
}

command_line::~command_line() = default;

void command_line::flag(const std::string& names, bool& is_set, const std::string& help) {
  flag(
      names, [&is_set] { is_set = true; }, help);
}

void command_line::flag(const std::string& names, std::string& value, const std::string& help) {
  parser_->app.add_flag(names, help)->each([&value](const std::string& given) { value = given; });
}

void command_line::flag(const std::string& names, std::function<void()> on_set,
                        const std::string& help) {
  parser_->app.add_flag_callback(names, std::move(on_set), help)->trigger_on_parse();
}

void command_line::option(const std::string& names, const std::string& kind,
                          std::function<void(const std::string&)> take, const std::string& help) {
  const auto take_each = [take = std::move(take)](const CLI::results_t& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  parser_->app.add_option(names, take_each, help)->type_name(kind)->take_all();
}

void command_line::option(const std::string& names, const std::string& kind, std::string& value,
                          const std::string& help) {
  option(
      names, kind, [&value](const std::string& given) { value = given; }, help);
}

void command_line::repeated(const std::string& names, const std::string& kind, arguments& values,
                            const std::string& help) {
  option(
      names, kind, [&values](const std::string& given) { values.push_back(given); }, help);
}

void command_line::list(const std::string& names, const std::string& kind, arguments& values,
                        const std::string& help) {
  option(
      names, kind,
      [&values](const std::string& given) {
        std::ranges::move(detail::split_list(given), std::back_inserter(values));
      },
      help);
}

void command_line::obsolete(const std::string& names, const std::string& kind,
                            const std::string& reason) {
  const auto say = [text = names.substr(names.rfind(',') + 1) + " has no effect: " + reason] {
    note({text});
  };
  const std::string help = "Accepted for OProfile's scripts";
  if (kind.empty()) return flag(names, say, help);
  option(
      names, kind, [say](const std::string& /*value*/) { say(); }, help);
}

void command_line::free_short_help() {
  parser_->app.set_help_flag("-?,--help,--usage", "Show this help");
}

arguments command_line::parse(const arguments& given) { return parser_->parse(given, false); }
arguments command_line::parse_until_command(const arguments& given) {
  return parser_->parse(given, true);
}

}  // namespace opcore::tools
