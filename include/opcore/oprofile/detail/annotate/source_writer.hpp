#pragma once

#include <opcore/oprofile/detail/annotate/layout.hpp>

namespace opcore::detail {

/// Lays out `opannotate --source`.
class annotation_source_writer {
 public:
  explicit annotation_source_writer(const annotation_layout& layout) : layout_{layout} {}

  /// OProfile's rule: a file is listed for its own samples alone.
  [[nodiscard]] bool is_listed(const annotated_file& file) const {
    return is_sampled(file.own) && file.own.reaches(layout_.style.threshold, layout_.total);
  }

  /// A file among others.
  [[nodiscard]] std::string section(const annotated_file& file) const {
    if (!is_listed(file)) return sampled_lines(file);
    if (file.text->is_readable()) return heading(file) + body(file);
    std::string text = heading(file);
    for (const auto& [number, line] : file.lines)
      if (!line.functions.empty()) text += layout_.totals(line.functions) + '\n';
    return text + sampled_lines(file);
  }

  /// A file on its own. The comments come last, so that each line keeps its number.
  [[nodiscard]] std::string whole_file(const annotated_file& file,
                                       const std::string& opening) const {
    return body(file) + heading(file) + opening;
  }

  /// Stands in for a file that is not listed whole.
  [[nodiscard]] std::string sampled_lines(const annotated_file& file) const {
    std::string text;
    for (const auto& [number, line] : file.lines) {
      tallies amount = line.own;
      if (is_sampled(amount += line.inlined)) text += row({&file, number, amount});
    }
    if (text.empty()) return text;
    return layout_.extra_line(
               "Lines of \"" + printable(file.name) + "\", with the code inlined there:", false) +
           text;
  }

  [[nodiscard]] std::string summary(const std::vector<annotated_file>& files) const {
    return ranking("Hottest lines:", hottest_lines(files, &annotated_line::own, 10)) +
           ranking("Hottest calls of inlined code:",
                   hottest_lines(files, &annotated_line::inlined, 5));
  }

 private:
  [[nodiscard]] std::string heading(const annotated_file& file) const {
    std::string text = annotation_layout::comment(fmt::format(
        "Total samples for file : \"{}\"\n\n{}", printable(file.name), layout_.counts(file.own)));
    text += '\n';
    if (const auto none = file.lines.find(0);
        none != file.lines.end() && is_sampled(none->second.own))
      text += layout_.prefix(none->second.own) + "/* code that the compiler gave no line */";
    return text + '\n';
  }

  [[nodiscard]] std::string body(const annotated_file& file) const {
    std::string text;
    const annotated_line unsampled;
    std::uint32_t number = 0;
    for (const std::string& source : file.text->lines) {
      const auto found = file.lines.find(++number);
      text += line_text(found != file.lines.end() ? found->second : unsampled,
                        printable_source(source));
    }
    for (auto past = file.lines.upper_bound(number); past != file.lines.end(); ++past)
      if (is_sampled(past->second.own))
        text += line_text(past->second,
                          fmt::format("/* line {}, past the end of the file */", past->first));
    return text;
  }

  [[nodiscard]] std::string line_text(const annotated_line& line, const std::string& source) const {
    std::vector<std::string> extras;
    if (is_sampled(line.loop)) extras.push_back("loop: " + layout_.counts(line.loop));
    if (is_sampled(line.inlined)) extras.push_back("inlined here: " + layout_.counts(line.inlined));
    return layout_.prefix(line.own) + layout_.heated(line.own, source) +
           layout_.totals(line.functions) +
           (extras.empty() ? "" : layout_.extra(join(extras, ", "))) + '\n';
  }

  [[nodiscard]] std::string row(const hot_line& line) const {
    const std::string place =
        fmt::format("{}:{}", printable(base_name(line.file->name)), line.number);
    const std::string text =
        fmt::format("{:<24} {}", place, printable_source(trim(line.file->text->line(line.number))));
    return layout_.extra_line(layout_.counts(line.amount).append("  ").append(trim(text)), false);
  }

  [[nodiscard]] std::string ranking(std::string_view title,
                                    const std::vector<hot_line>& lines) const {
    std::string text = lines.empty() ? "" : layout_.extra_line(title, false);
    for (const hot_line& each : lines) text += row(each);
    return text;
  }

  const annotation_layout& layout_;
};

}  // namespace opcore::detail
