#pragma once

#include <opcore/formats/detail/text/short_paths.hpp>
#include <opcore/oprofile/detail/annotate/layout.hpp>

namespace opcore::detail {

/// Lays out `opannotate --source`.
class annotation_source_writer {
 public:
  annotation_source_writer(const annotation_layout& layout, const annotation& made)
      : layout_{layout}, has_own_files_{std::ranges::any_of(made.files, &annotated_file::is_own)} {
    for (const annotated_file& each : made.files) paths_.add(each.name);
  }

  /// OProfile's rule is that a file is listed for its own samples alone. Without a threshold, the
  /// user's always are.
  [[nodiscard]] bool is_listed(const annotated_file& file) const {
    return (file.is_own && layout_.style.threshold <= 0) ||
           (is_sampled(file.own) && file.own.reaches(layout_.style.threshold, layout_.total));
  }

  /// A file among others.
  [[nodiscard]] std::string section(const annotated_file& file) const {
    if (layout_.style.is_on_terminal) return hot_regions(file);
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
      if (is_sampled(amount += line.inlined) || is_sampled(line.calls))
        text += row({&file, number, amount}, layout_.total, line.calls);
    }
    if (text.empty()) return text;
    return layout_.extra_line(
               "Lines of \"" + printable(file.name) + "\", with the code inlined there:", false) +
           text;
  }

  [[nodiscard]] std::string summary(const std::vector<annotated_file>& files) const {
    // On a terminal, the first of these must not scroll away.
    const std::size_t most = layout_.style.is_on_terminal ? 5 : 10;
    return ranking("Your costliest lines, with the library and kernel time that they cause:",
                   hottest_lines(files, &annotated_line::charged, most), layout_.whole) +
           ranking("Hottest lines:", hottest_lines(files, &annotated_line::own, most),
                   layout_.total) +
           ranking("Hottest calls of inlined code:",
                   hottest_lines(files, &annotated_line::inlined, most / 2), layout_.total);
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
    const auto number = static_cast<std::uint32_t>(file.text->lines.size());
    std::string text = lines_text(file, 1, number);
    for (auto past = file.lines.upper_bound(number); past != file.lines.end(); ++past)
      if (is_sampled(past->second.own))
        text += line_text(past->second,
                          fmt::format("/* line {}, past the end of the file */", past->first));
    return text;
  }

  /// The lines that matter, each with a few around it. The user's lines matter for their calls too.
  [[nodiscard]] std::string hot_regions(const annotated_file& file) const {
    const bool is_wanted = file.is_own || !has_own_files_;
    const double least = is_wanted ? 0.5 : 2;
    const std::uint32_t context = is_wanted ? 3 : 1;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> regions;
    for (const auto& [number, line] : file.lines) {
      tallies amount = line.own;
      if (is_wanted) amount += line.inlined;
      const bool is_hot = amount.reaches(least, layout_.total) ||
                          (file.is_own && line.calls.reaches(least, layout_.whole));
      if (number == 0 || !is_hot) continue;
      const std::uint32_t first = number - std::min(number - 1, context);
      if (regions.empty() || first > regions.back().second + 2) regions.emplace_back(first, 0);
      regions.back().second = number + context;
    }
    if (regions.empty() || !file.text->is_readable())
      return regions.empty() || !is_wanted ? "" : sampled_lines(file);
    std::string text = heading(file);
    for (auto [first, last] : regions) {
      last = std::min(last, static_cast<std::uint32_t>(file.text->lines.size()));
      if (first <= last)
        text += layout_.extra_line(fmt::format("lines {} to {}", first, last)) +
                lines_text(file, first, last);
    }
    return text;
  }

  [[nodiscard]] std::string lines_text(const annotated_file& file, std::uint32_t first,
                                       std::uint32_t last) const {
    std::string text;
    const annotated_line unsampled;
    for (std::uint32_t number = first; number <= last; ++number) {
      const auto found = file.lines.find(number);
      text += line_text(found != file.lines.end() ? found->second : unsampled,
                        printable_source(file.text->line(number)));
    }
    return text;
  }

  [[nodiscard]] std::string line_text(const annotated_line& line, const std::string& source) const {
    std::vector<std::string> extras;
    if (is_sampled(line.loop)) extras.push_back("loop: " + layout_.counts(line.loop));
    if (is_sampled(line.inlined)) extras.push_back("inlined here: " + layout_.counts(line.inlined));
    if (is_sampled(line.calls)) extras.push_back(layout_.calls(line.calls));
    return layout_.prefix(line.own) + layout_.heated(line.own, source, line.calls) +
           layout_.totals(line.functions) +
           (extras.empty() ? "" : layout_.extra(join(extras, ", "))) + '\n';
  }

  [[nodiscard]] std::string row(const hot_line& line, const tallies& of,
                                const tallies& calls = {}) const {
    const std::string place =
        fmt::format("{}:{}", printable(paths_.of(line.file->name)), line.number);
    std::string text =
        fmt::format("{:<24} {}", place, printable_source(trim(line.file->text->line(line.number))));
    text = layout_.counts(line.amount, of).append("  ").append(trim(text));
    return layout_.extra_line(is_sampled(calls) ? text + ", " + layout_.calls(calls) : text, false);
  }

  [[nodiscard]] std::string ranking(std::string_view title, const std::vector<hot_line>& lines,
                                    const tallies& of) const {
    std::string text = lines.empty() ? "" : layout_.extra_line(title, false);
    for (const hot_line& each : lines) text += row(each, of);
    return text;
  }

  const annotation_layout& layout_;
  bool has_own_files_;
  short_paths paths_;
};

}  // namespace opcore::detail
