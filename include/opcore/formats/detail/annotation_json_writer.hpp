#pragma once

#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/oprofile/detail/annotate/layout.hpp>

namespace opcore::detail {

/// Writes an annotation as one JSON object. Each amount is an array with an entry for each class.
class annotation_json_writer {
 public:
  annotation_json_writer(text_sink& out, const classes& columns, resolver& names,
                         const annotation& made)
      : out_{out}, columns_{columns}, names_{names}, made_{made} {}

  /// Each file and each function has a line of its own.
  void write(json head) {
    head["counted"] = json::array();
    for (std::size_t i = 0; i < columns_.size(); ++i)
      head["counted"].push_back(json_text(
          columns_.description(i).empty() ? columns_.event_of(i).name : columns_.title(i)));
    head["total"] = amount_of(made_.total);
    json& hottest = head["hottest_lines"] = json::array();
    for (const hot_line& each : hottest_lines(made_.files, &annotated_line::own, 10))
      hottest.push_back({{"file", json_text(each.file->name)},
                         {"line", each.number},
                         {"self", amount_of(each.amount)}});
    out_.write("{\n");
    for (const auto& member : head.items())
      out_.print("  \"{}\": {},\n", member.key(), member.value().dump());
    out_.write("  \"files\": [");
    for (const annotated_file& each : made_.files) write_item(file_of(each));
    out_.write("\n  ],\n  \"functions\": [");
    is_first_ = true;
    for (const listed_image& image : made_.images)
      for (const code_listing& each : image.listings) write_item(function_of(image, each));
    out_.write("\n  ]\n}\n");
  }

 private:
  void write_item(const json& item) {
    out_.print("{}\n    {}", std::exchange(is_first_, false) ? "" : ",", item.dump());
  }

  /// JSON's numbers do not hold 64 bits in every reader.
  static std::string hex(elf_address at) { return fmt::format("{:#x}", at.value); }

  [[nodiscard]] json amount_of(const tallies& amount) const {
    json all = json::array();
    for (std::size_t i = 0; i < columns_.size(); ++i)
      all.push_back({{"samples", amount[i].samples},
                     {"weight", amount[i].weight},
                     {"percent", amount[i].percent_of(made_.total[i])}});
    return all;
  }

  void add_amount(json& object, const char* name, const tallies& amount) const {
    if (is_sampled(amount)) object[name] = amount_of(amount);
  }

  [[nodiscard]] json file_of(const annotated_file& file) const {
    json lines = json::array();
    for (const auto& [number, line] : file.lines) {
      json entry{{"line", number}};
      if (number != 0 && number <= file.text->lines.size())
        entry["text"] = printable_source(file.text->line(number));
      add_amount(entry, "self", line.own);
      add_amount(entry, "inlined", line.inlined);
      add_amount(entry, "loop", line.loop);
      for (const auto& [id, amount] : line.functions)
        entry["functions"].push_back(
            {{"symbol", json_text(names_.name_of(id))}, {"self", amount_of(amount)}});
      lines.push_back(std::move(entry));
    }
    return {{"file", json_text(file.name)},
            {"found", file.text->is_readable() ? json_text(file.text->real_path) : json{}},
            {"self", amount_of(file.own)},
            {"lines", std::move(lines)}};
  }

  [[nodiscard]] json step_of(const source_step& step) const {
    json entry{{"file", json_text(names_[step.file])}, {"line", step.line}};
    if (step.inlined != text_id::empty) entry["inlined"] = json_text(names_[step.inlined]);
    return entry;
  }

  [[nodiscard]] json function_of(const listed_image& image, const code_listing& code) const {
    json instructions = json::array();
    for (const listed_instruction& each : code.instructions) {
      json entry{{"address", hex(each.address)},
                 {"size", each.decoded.size},
                 {"text", instruction_text(each)}};
      if (each.decoded.target) entry["target"] = hex(*each.decoded.target);
      add_amount(entry, "self", each.amount);
      for (const source_step& step : each.source) entry["source"].push_back(step_of(step));
      instructions.push_back(std::move(entry));
    }
    json loops = json::array();
    for (const code_loop& each : code.loops) {
      loops.push_back({{"first", hex(code.instructions[each.first].address)},
                       {"last", hex(code.instructions[each.last].address)},
                       {"depth", each.depth},
                       {"total", amount_of(each.amount)}});
      if (each.place.file != text_id::empty) loops.back()["source"] = step_of(each.place);
    }
    return {{"image", json_text(image.recorded_path)},
            {"symbol", json_text(names_.name_of(code.function))},
            {"label", json_text(code.label)},
            {"self", amount_of(code.amount)},
            {"loops", std::move(loops)},
            {"instructions", std::move(instructions)}};
  }

  text_sink& out_;
  const classes& columns_;
  resolver& names_;
  const annotation& made_;
  bool is_first_ = true;
};

}  // namespace opcore::detail
