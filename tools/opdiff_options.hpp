#pragma once

#include "input_flags.hpp"

namespace opcore::tools {

/// opdiff's command line.
struct diff_options {
  enum class output_format : std::uint8_t { text, csv, json, svg, markdown };

  std::array<arguments, 2> sides;  ///< Each word is one run.
  output_format format = output_format::text;
  std::string output;
  std::optional<double> fail_above;
  double least_share = 2;

  explicit diff_options(const arguments& given) {
    command_line flags{"opdiff [FLAGS] BASE... --vs NEW...",
                       "Compares runs of a program, and tells change from noise. Each BASE and NEW "
                       "is one run: a profile, a session directory, session:NAME or archive:DIR.\n"
                       "Exits with 0, with 1 if --fail-above is passed, and with 2 on trouble.",
                       "  opdiff old.opcore --vs new.opcore\n"
                       "  opdiff base-*.opcore --vs new-*.opcore --fail-above 5\n"
                       "  opdiff session:previous --vs session:current --format=svg -o diff.svg"};
    flags.flag(
        "--vs", [] {}, "Ends the base's runs and starts the new ones");
    flags.option(
        "--fail-above", "PERCENT",
        [this](const std::string& text) { fail_above = parse_limit(text); },
        "Exit with 1 if the program, or a function that matters, is slower by more");
    flags.threshold("-t,--threshold", least_share,
                    "The share of the program from which a function matters (default 2)");
    flags.choice("--format", "FORMAT", format, {"text", "csv", "json", "svg", "markdown"},
                 "a format",
                 "text (the default), csv, json, markdown, or svg: a differential flame graph");
    flags.option("-o,--output-file", "FILE", output, "Write to FILE");
    declare_input(flags, common_);
    declare_presentation(flags, common_);
    sort_words(flags.parse(in_place(given)));
  }

  /// How to read one of the runs.
  [[nodiscard]] profile_input input_for(const std::string& run) const {
    profile_input input = common_;
    arguments words = filters_;
    (is_tag(run) ? words : input.inputs).push_back(run);
    input.specify(words);
    return input;
  }

 private:
  static constexpr std::string_view divider{"\0", 1};  // No argument can hold this.

  /// Which side a run is on depends on its place, which flags do not keep.
  static arguments in_place(const arguments& given) {
    arguments words;
    for (const std::string& word : given) {
      const std::string flag = word.substr(0, word.find('='));
      if (flag == "--vs") words.emplace_back(divider);
      if (flag != "--vs" && flag != "--input") {
        words.push_back(word);
      } else if (flag != word) {
        words.push_back(word.substr(flag.size() + 1));
      }
    }
    return words;
  }

  static bool is_tag(const std::string& word) {
    return word.find(':') < word.find_first_of("/.") && !names_a_file(word);
  }

  static double parse_limit(const std::string& text) {
    const double value = parse_percentage(text);
    if (!(value >= 0 && std::isfinite(value)))
      throw error{"'" + text + "' is not a slowdown", "",
                  "Give --fail-above a percentage, such as 5."};
    return value;
  }

  void sort_words(const arguments& words) {
    const char* usage = "Write: opdiff BASE... --vs NEW...";
    if (std::ranges::count(words, divider) != 1) throw error{"--vs must be given once", "", usage};
    std::size_t side = 0;
    for (const std::string& word : words) {
      if (word == divider) {
        side = 1;
      } else if (is_tag(word) && !word.starts_with("session:") && !word.starts_with("archive:")) {
        filters_.push_back(word);
      } else if (std::ranges::count(sides.at(side), word) != 0) {
        throw error{"is given twice on one side, which would hide the noise between runs", word,
                    "Name each run once."};
      } else {
        sides.at(side).push_back(word);
      }
    }
    if (sides[0].empty() || sides[1].empty())
      throw error{
          std::string{"there is no run "} + (sides[0].empty() ? "before" : "after") + " --vs", "",
          usage};
    if (std::ranges::count(words, "-") > 1)
      throw error{"standard input can be only one run", "", "Save the others to files."};
  }

  profile_input common_;
  arguments filters_;  // The parts of a profile specification that hold for every run.
};

}  // namespace opcore::tools
