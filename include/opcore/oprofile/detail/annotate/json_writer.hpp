#pragma once

#include <opcore/formats/detail/code_text.hpp>
#include <opcore/formats/detail/json_report.hpp>
#include <opcore/oprofile/detail/column_titles.hpp>

namespace opcore::detail {

/// Writes an annotation as one JSON object. Each amount is an array with an entry for each column.
class annotation_json_writer {
 public:
  annotation_json_writer(text_sink& out, const annotation& made)
      : json_{out}, made_{made}, columns_(made.columns.size()) {
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  /// Each file and each function has a line of its own.
  void write(const std::vector<notice>& warnings) {
    std::vector<std::pair<const listed_image*, const code_listing*>> functions;
    for (const listed_image& image : made_.images)
      for (const code_listing& each : image.listings) functions.emplace_back(&image, &each);
    json_.document([&] {
      json_.head(made_.source.catalog(), warnings);
      json_.key("counted").values(columns_, [&](std::size_t i) {
        return column_description(made_.columns, i).empty() ? made_.columns.event_of(i).name
                                                            : column_title(made_.columns, i);
      });
      write_amount("total", made_.total);
      objects("costliest_own_lines", hottest_lines(made_.files, &annotated_line::charged, 10),
              [&](const hot_line& each) {
                json_.members("file", each.file->name, "line", each.number);
                write_amount("cost", each.amount, &made_.whole);
              });
      objects("hottest_lines", hottest_lines(made_.files, &annotated_line::own, 10),
              [&](const hot_line& each) {
                json_.members("file", each.file->name, "line", each.number);
                write_amount("self", each.amount);
              });
      objects(
          "files", made_.files, [&](const annotated_file& each) { write_file(each); },
          json_writer::layout::lines);
      objects(
          "functions", functions,
          [&](const auto& each) { write_function(*each.first, *each.second); },
          json_writer::layout::lines);
    });
  }

 private:
  /// A member that is an array of objects.
  template <class Items, class Fill>
  void objects(const char* name, const Items& items, Fill fill,
               json_writer::layout spread = json_writer::layout::compact) {
    json_.key(name).array(
        items, [&](const auto& each) { json_.object([&] { fill(each); }); }, spread);
  }

  /// JSON's numbers do not hold 64 bits in every reader.
  static std::string hex(elf_address at) { return fmt::format("{:#x}", at.value); }

  /// Shares are of the selected samples, unless `of` is given.
  void write_amount(const char* name, const tallies& amount, const tallies* of = nullptr) {
    objects(name, columns_, [&](std::size_t i) {
      json_.members("samples", amount[i].samples, "weight", amount[i].weight, "percent",
                    amount[i].percent_of((of != nullptr ? *of : made_.total)[i]));
    });
  }

  void write_file(const annotated_file& file) {
    json_.members("file", file.name, "found",
                  file.text->is_readable() ? std::optional{file.text->real_path} : std::nullopt);
    write_amount("self", file.own);
    objects("lines", file.lines, [&](const auto& entry) {
      const auto& [number, line] = entry;
      json_.members("line", number);
      if (number != 0 && number <= file.text->lines.size())
        json_.members("text", printable_source(file.text->line(number)));
      if (is_sampled(line.own)) write_amount("self", line.own);
      if (is_sampled(line.inlined)) write_amount("inlined", line.inlined);
      if (is_sampled(line.calls)) write_amount("calls", line.calls, &made_.whole);
      if (is_sampled(line.loop)) write_amount("loop", line.loop);
      if (line.functions.empty()) return;
      objects("functions", line.functions, [&](const auto& begun) {
        json_.members("symbol", begun.first.name());
        write_amount("self", begun.second);
      });
    });
  }

  void write_step(const source_step& step) {
    json_.members("file", step.file, "line", step.line);
    if (!step.inlined.empty()) json_.members("inlined", step.inlined);
  }

  void write_function(const listed_image& image, const code_listing& code) {
    json_.members("image", image.recorded_path, "symbol", code.function.name(), "label",
                  code.label);
    write_amount("self", code.amount);
    objects("loops", code.loops, [&](const code_loop& each) {
      json_.members("first", hex(code.instructions[each.first].address), "last",
                    hex(code.instructions[each.last].address), "depth", each.depth);
      write_amount("total", each.amount);
      if (!each.place.file.empty()) json_.key("source").object([&] { write_step(each.place); });
    });
    objects("instructions", code.instructions, [&](const listed_instruction& each) {
      json_.members("address", hex(each.address), "size", each.decoded.size, "text",
                    instruction_text(each));
      if (each.decoded.target) json_.members("target", hex(*each.decoded.target));
      if (is_sampled(each.amount)) write_amount("self", each.amount);
      if (is_sampled(each.calls)) write_amount("calls", each.calls, &made_.whole);
      if (!each.source.empty())
        objects("source", each.source, [&](const source_step& step) { write_step(step); });
    });
  }

  json_report json_;
  const annotation& made_;
  std::vector<std::size_t> columns_;
};

}  // namespace opcore::detail
