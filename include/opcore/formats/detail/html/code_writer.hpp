#pragma once

#include <opcore/formats/detail/code_text.hpp>
#include <opcore/formats/detail/html/code.hpp>
#include <opcore/formats/detail/html/page.hpp>
#include <opcore/reports/detail/annotate/source_store.hpp>
#include <set>

namespace opcore::detail {

/// Writes the instructions of an HTML report, and the source lines around them.
class html_code_writer {
 public:
  html_code_writer(html_data& out, naming& names, source_store& sources)
      : out_{out}, names_{names}, sources_{sources} {}

  void write(const html_code& code, interner<function_id>& functions) {
    out_.list(code.listings(), [&](const auto& entry) {
      const code_location origin = names_.frames.origin(entry.first);
      out_.numbers(functions.intern(entry.first));
      write_position(names_[origin.file], origin.line);
      out_.list(entry.second, [&](const auto& each) { write_instruction(each, entry.second); });
    });
    out_.list(files_, [&](const shown_file& each) { write_file(each); });
  }

 private:
  struct shown_file {
    const source_text* text = nullptr;
    std::set<std::uint32_t> lines{};
  };

  void write_instruction(const html_code::line& line, const html_code::listing& all) {
    listed_instruction shown = *line.listed;
    const bool is_jump = shown.decoded.target && shown.decoded.flow != control_flow::call;
    const std::uint32_t landing = is_jump ? html_code::place_in(all, *shown.decoded.target) : 0;
    shown.symbol = landing != 0 || shown.symbol.empty() ? "" : names_.table.demangle(shown.symbol);
    out_.texts(fmt::format("{:x}", shown.address.value)).counted(instruction_text(shown));
    out_.numbers(landing, line.loop_depth);
    std::erase_if(shown.source, [](const source_step& step) { return step.file.empty(); });
    out_.list(shown.source, [&](const source_step& step) { write_position(step.file, step.line); });
  }

  /// Files count from 1. Several spellings of a path are one file.
  void write_position(std::string_view file, std::uint32_t line) {
    if (file.empty()) {
      out_.numbers(0, 0);
      return;
    }
    const source_text* text = &sources_.open(file);
    const auto [number, is_new] = file_numbers_.insert(text);
    if (is_new) files_.push_back({text});
    files_[number].lines.insert(line);
    out_.numbers(number + 1, line);
  }

  void write_file(const shown_file& file) {
    constexpr std::size_t context = 6;
    constexpr std::size_t longest_line = 1000;
    std::vector<std::uint32_t> numbers;
    std::size_t next = 1;
    for (const std::size_t line : file.lines) {
      if (line == 0) continue;
      next = std::max(next, line - std::min(line, context));
      for (; next <= std::min(line + context, file.text->lines.size()); ++next)
        numbers.push_back(static_cast<std::uint32_t>(next));
    }
    out_.texts(file.text->path).numbers(file.text->is_readable());
    out_.list(numbers, [&](std::uint32_t number) {
      const std::string_view text = file.text->line(number);
      out_.numbers(number).counted(printable_source(text.substr(0, longest_line)) +
                                   (text.size() > longest_line ? "..." : ""));
    });
  }

  html_data& out_;
  naming& names_;
  source_store& sources_;
  interner<const source_text*> file_numbers_;
  std::vector<shown_file> files_;
};

}  // namespace opcore::detail
