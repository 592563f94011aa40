#pragma once

#include <opcore/formats/detail/export_terms.hpp>

namespace opcore::detail::firefox {

/// The colour of a frame. Those of waits are for the innermost frame only.
enum class category : std::uint8_t { other, user, kernel, generated, blocked, runnable };

/// One of the format's tables: an object of equally long arrays.
template <class Rows>
class table_writer {
 public:
  table_writer(text_sink& out, std::string_view name, const Rows& rows) : out_{out}, rows_{rows} {
    out_.print(",\n\"{}\":{{\"length\":{}", name, rows.size());
  }

  /// `spell` gives the JSON for a row.
  table_writer& column(std::string_view name,
                       const std::function<std::string(const typename Rows::value_type&)>& spell) {
    out_.print(",\"{}\":", name);
    write_json_array(out_, rows_, spell);
    return *this;
  }

  table_writer& same(std::string_view name, std::string_view value) {
    return column(name, [&](const auto& /*row*/) { return std::string{value}; });
  }

  void end() { out_.write("}"); }

 private:
  text_sink& out_;
  const Rows& rows_;
};

/// What all threads refer to by number.
struct shared_tables {
  numbering<text_id> strings;
  numbering<image_id> libraries;
};

/// The stacks of one thread, with their frames, functions and images.
class stack_tables {
 public:
  stack_tables(resolver& names, shared_tables& shared) : names_{names}, shared_{shared} {}

  /// The row of a sample's stack.
  std::size_t add(const sample& taken) {
    const auto [entry, is_new] = known_.try_emplace(pack(taken.stack, taken.state));
    if (!is_new) return entry->second;
    std::vector<frame_row> path;
    for (const frame_id frame : frames_from_root(names_.names(), taken.stack)) {
      const auto chain = shown_locations(names_, frame);
      for (std::size_t depth = 0; depth < chain.size(); ++depth) {
        const code_location& at = chain[chain.size() - 1 - depth];
        // A line is taken to be in its function's file.
        const bool has_line = at.file == names_.origin_of(at.function).file;
        path.push_back({at.function, has_line ? at.line : 0, depth, category_of(at.function)});
      }
    }
    if (taken.state != thread_state::running) path.back().colour = category::blocked;
    if (taken.state == thread_state::runnable) path.back().colour = category::runnable;
    std::size_t prefix = 0;
    for (const frame_row& each : path) prefix = stacks_({prefix, frames_(each)}) + 1;
    return entry->second = prefix - 1;
  }

  /// Each table numbers what the next one lists.
  void write(text_sink& out) {
    using std::to_string;
    table_writer{out, "stackTable", stacks_.keys()}
        .column("prefix",
                [](auto row) { return row.first == 0 ? "null" : to_string(row.first - 1); })
        .column("frame", [](auto row) { return to_string(row.second); })
        .end();
    table_writer{out, "frameTable", frames_.keys()}
        .column("func", [&](auto row) { return to_string(functions_(row.function)); })
        .column("line", [](auto row) { return line_text(row.line); })
        .column("inlineDepth", [](auto row) { return to_string(row.depth); })
        .column("category", [](auto row) { return to_string(index(row.colour)); })
        .same("subcategory", "0")
        .same("address", "-1")
        .same("nativeSymbol", "null")
        .same("innerWindowID", "0")
        .same("column", "null")
        .end();
    table_writer{out, "funcTable", functions_.keys()}
        .column("name",
                [&](auto id) { return text(names_.intern(exported_name(names_.name_of(id)))); })
        .column("resource", [&](auto id) { return resource(names_[id].image); })
        .column("fileName", [&](auto id) { return text(names_.origin_of(id).file); })
        .column("lineNumber", [&](auto id) { return line_text(names_.origin_of(id).line); })
        .same("columnNumber", "null")
        .same("isJS", "false")
        .same("relevantForJS", "false")
        .end();
    table_writer{out, "resourceTable", resources_.keys()}
        .column("lib", [&](auto id) { return to_string(shared_.libraries(id)); })
        .column(
            "name",
            [&](auto id) { return text(names_.intern(base_name(names_[names_.label_of(id)]))); })
        .same("host", "null")
        .same("type", "1")  // A library.
        .end();
    out.write(R"(,"nativeSymbols":{"length":0,"libIndex":[],"address":[],"name":[],)"
              R"("functionSize":[]})");
  }

 private:
  struct frame_row {
    function_id function{};
    std::uint32_t line = 0;
    std::size_t depth = 0;  ///< Of inlining.
    category colour{};

    friend auto operator<=>(const frame_row&, const frame_row&) = default;
  };

  static std::string line_text(std::uint32_t line) {
    return line == 0 ? "null" : std::to_string(line);
  }

  std::string text(text_id id) {
    return id == text_id::empty ? "null" : std::to_string(shared_.strings(id));
  }

  std::string resource(image_id id) {
    const image_kind kind = names_.names()[id].kind;
    const bool is_nowhere = kind == image_kind::unknown || kind == image_kind::truncated;
    return is_nowhere ? "-1" : std::to_string(resources_(id));
  }

  [[nodiscard]] category category_of(function_id id) const {
    const image& owner = names_.names()[names_[id].image];
    if (owner.in_kernel()) return category::kernel;
    if (owner.kind == image_kind::anonymous || owner.kind == image_kind::jit)
      return category::generated;
    return owner.kind == image_kind::truncated ? category::other : category::user;
  }

  resolver& names_;
  shared_tables& shared_;
  boost::unordered_flat_map<std::uint64_t, std::size_t> known_;
  numbering<std::pair<std::size_t, std::size_t>> stacks_;  // The caller's row plus 1, and a frame.
  numbering<frame_row> frames_;
  numbering<function_id> functions_;
  numbering<image_id> resources_;
};

}  // namespace opcore::detail::firefox
