#pragma once

#include <opcore/formats/detail/code_text.hpp>
#include <opcore/oprofile/detail/layout.hpp>

namespace opcore::detail {

struct annotation_style {
  bool extras = true;
  bool is_on_terminal = false;  ///< With extras: jumps have arrows, and only hot regions are shown.
  bool short_names = false;
  palette colours{};
  double threshold = 0;
};

/// The pieces of OProfile's annotated text. All that opcore adds to it is in comments that open
/// with `/*>>`, on a line of their own or at the end of one.
class annotation_layout {
 public:
  annotation_layout(const annotation& made, annotation_style chosen)
      : names{naming_of(made.source)},
        total{made.total},
        whole{made.whole},
        style{chosen},
        columns_{made.columns} {}

  /// Each class's count and share.
  [[nodiscard]] std::string counts(const tallies& amount) const { return counts(amount, total); }

  /// The same for calls, which are shares of all samples even where functions have been chosen.
  [[nodiscard]] std::string calls(const tallies& amount) const {
    return "calls: " + counts(amount, whole) + (std::is_neq(rank(total, whole)) ? " of all" : "");
  }

  [[nodiscard]] std::string counts(const tallies& amount, const tallies& of) const {
    std::string text;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double share = amount[i].percent_of(of[i]);
      text += style.colours.heat(
          share, fmt::format("{:>6} {}", count_text(amount[i], columns_.event_of(i)),
                             percent_text(share)));
    }
    return text;
  }

  /// What starts each line of source and each instruction.
  [[nodiscard]] std::string prefix(const tallies& amount = {}) const {
    if (!is_sampled(amount)) return std::string(prefix_width() - 1, ' ') + ':';
    return counts(amount) + std::string(2 * columns_.size() - 1, ' ') + ':';
  }

  /// A name that is not among the profile's functions has nothing to be told apart from.
  [[nodiscard]] std::string name_text(std::string_view name) const {
    return printable(style.short_names ? name_parts{name}.stem() : std::string{name});
  }

  /// `text` in the colour of its highest share.
  [[nodiscard]] std::string heated(const tallies& amount, std::string_view text,
                                   const tallies& calls = {}) const {
    double highest = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i)
      highest = std::max({highest, amount[i].percent_of(total[i]), calls[i].percent_of(whole[i])});
    return style.colours.heat(highest, text);
  }

  /// The comment on the line where functions begin.
  [[nodiscard]] std::string totals(std::span<const std::pair<function_view, tallies>> begun) const {
    if (begun.empty()) return {};
    std::string text = " /*";
    tallies sum;
    for (const auto& [function, amount] : begun) {
      text += " " + printable(style.short_names ? function.short_name() : function.name());
      if (begun.size() > 1) text += " " + counts(amount) + ",";
      sum += amount;
    }
    return text + " total: " + counts(sum) + " */";
  }

  [[nodiscard]] std::string extra(std::string_view text) const {
    return style.extras
               ? fmt::format(" {} {} {}", style.colours.dim("/*>>"), text, style.colours.dim("*/"))
               : "";
  }

  [[nodiscard]] std::string extra_line(std::string_view text, bool is_indented = true) const {
    return style.extras
               ? std::string(is_indented ? prefix_width() - 1 : 0, ' ') + extra(text) + '\n'
               : "";
  }

  /// `text` as a block comment.
  static std::string comment(std::string_view text) {
    std::string block = "/* \n";
    while (!text.empty()) block.append(" * ").append(take_until(text, '\n')).append("\n");
    return block + " */\n";
  }

  naming& names;
  tallies total;
  tallies whole;
  annotation_style style;

 private:
  /// There is room for five characters.
  static std::string count_text(const tally& amount, const event& of) {
    std::string text = amount_text(amount, of, 2);
    std::erase(text, ' ');
    return text;
  }

  [[nodiscard]] std::size_t prefix_width() const { return 16 * columns_.size(); }

  const column_set& columns_;
};

/// The comment that opens the output: the command, what it was taken to mean, and `header_text`.
inline std::string opening_comment(const std::vector<std::string>& words, bool is_assembly,
                                   double threshold, const std::vector<std::string>& objdump_words,
                                   const std::string& header) {
  std::string text = "Command line: opannotate " + printable(join(words, " ")) +
                     " \n\nInterpretation of command line:\n";
  if (is_assembly) {
    text += "Output annotated assembly listing with samples\n";
    if (!objdump_words.empty())
      text += fmt::format("Passing the following additional arguments to objdump ; \"{} \"\n",
                          printable(join(objdump_words, " ")));
  } else {
    text += "Output annotated source file with samples\n";
    text += threshold > 0
                ? fmt::format("Output files where samples count reach {:g}% of the samples\n",
                              threshold)
                : "Output all files\n";
  }
  return annotation_layout::comment(text + "\n" + header);
}

}  // namespace opcore::detail
