#pragma once

#include <opcore/analysis/detail/own_code.hpp>
#include <opcore/analysis/detail/short_names.hpp>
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

  /// `built` tells when each function's binary was written; 0 if it has none.
  void write(const html_code& code, const std::map<function_id, std::uint64_t>& built,
             interner<function_id>& functions) {
    out_.list(code.listings(), [&](const auto& entry) {
      const code_location origin = names_.frames.origin(entry.first);
      built_ = built.at(entry.first);
      out_.numbers(functions.intern(entry.first));
      write_position(names_[origin.file], origin.line);
      // Differences compress far better than addresses, and fit in a number of JavaScript's.
      elf_address last = entry.second.front().listed->address;
      out_.texts(fmt::format("{:x}", last.value));
      out_.list(entry.second, [&](const html_code::line& each) {
        out_.numbers(each.listed->address - last);
        last = each.listed->address;
        write_instruction(each, entry.second);
      });
    });
    out_.list(files_, [&](const shown_file& each) { write_file(each); });
    write_symbols();
  }

 private:
  struct shown_file {
    const source_text* text = nullptr;
    std::set<std::uint32_t> lines{};
    bool is_newer_than_code = false;
  };

  void write_instruction(const html_code::line& line, const html_code::listing& all) {
    listed_instruction shown = *line.listed;
    const bool is_jump = shown.decoded.target && shown.decoded.flow != control_flow::call;
    const std::uint32_t landing = is_jump ? html_code::place_in(all, *shown.decoded.target) : 0;
    const std::string symbol = std::exchange(shown.symbol, {});
    out_.counted(instruction_text(shown));
    if (landing != 0 || symbol.empty()) {
      out_.numbers(0, 0);
    } else {
      out_.numbers(symbols_.intern(symbol) + 1, shown.symbol_offset);
    }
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
    if (built_ != 0 && text->modified > built_) files_[number].is_newer_than_code = true;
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
    out_.texts(file.text->path, doubt_about(file));
    out_.numbers(file.text->is_readable(), is_system_source(file.text->path));
    out_.list(numbers, [&](std::uint32_t number) {
      const std::string_view text = file.text->line(number);
      out_.numbers(number).counted(printable_source(text.substr(0, longest_line)) +
                                   (text.size() > longest_line ? "..." : ""));
    });
  }

  static std::string_view doubt_about(const shown_file& file) {
    if (!file.text->is_readable()) return "";
    if (file.is_newer_than_code) return "is newer than the binary";
    const bool is_short = *file.lines.rbegin() > file.text->lines.size();
    return is_short ? "has fewer lines than the file that was compiled" : "";
  }

  /// What instructions call or refer to.
  void write_symbols() {
    std::vector<std::string> whole;
    whole.reserve(symbols_.size());
    for (const std::string& each : symbols_.keys()) whole.push_back(names_.table.demangle(each));
    const std::vector<std::string> shown =
        names_.shortens(true)
            ? shorten_names(std::vector<std::string_view>{whole.begin(), whole.end()})
            : whole;
    out_.numbers(whole.size());
    for (std::size_t i = 0; i < whole.size(); ++i) out_.names(whole[i], shown[i]);
  }

  html_data& out_;
  naming& names_;
  source_store& sources_;
  interner<const source_text*> file_numbers_;
  std::vector<shown_file> files_;
  interner<std::string> symbols_;
  std::uint64_t built_ = 0;  // Of the function that is being written.
};

}  // namespace opcore::detail
