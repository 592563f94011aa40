#pragma once

#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail::firefox {

/// The colour of a frame. Those of waits are for the innermost frame only.
enum class category : std::uint8_t { other, user, kernel, generated, blocked, runnable };

/// Names come in turns with what gives a row's value, or with the value that all rows have.
template <class Rows, class... Columns>
void write_columns(json_writer& json, const Rows& rows, std::string_view name, const auto& value_of,
                   const Columns&... more) {
  if constexpr (requires { value_of(rows[0]); }) {
    json.key(name).values(rows, value_of);
  } else {
    json.key(name).array(rows, [&](const auto& /*row*/) { json.value(value_of); });
  }
  if constexpr (sizeof...(more) != 0) write_columns(json, rows, more...);
}

/// One of the format's tables: an object of equally long arrays.
template <class Rows, class... Columns>
void write_table(json_writer& json, std::string_view name, const Rows& rows,
                 const Columns&... columns) {
  json.line().key(name).object(
      [&] { write_columns(json.members("length", rows.size()), rows, columns...); });
}

/// What all threads refer to by number.
struct shared_tables {
  interner<text_id> strings;
  interner<image_id> libraries;
};

/// The stacks of one thread, with their frames, functions and images.
class stack_tables {
 public:
  stack_tables(naming& names, shared_tables& shared) : names_{names}, shared_{shared} {}

  /// The row of a sample's stack.
  std::size_t add(const sample& taken) {
    const auto [entry, is_new] = known_.try_emplace(pack(taken.stack, taken.state));
    if (!is_new) return entry->second;
    std::vector<frame_row> path;
    for (const frame_id frame : frames_from_root(names_.catalog, taken.stack)) {
      const auto chain = names_.frames.shown_locations(frame);
      for (std::size_t depth = 0; depth < chain.size(); ++depth) {
        const code_location& at = chain[chain.size() - 1 - depth];
        // A line is taken to be in its function's file.
        const bool has_line = at.file == names_.frames.origin(at.function).file;
        path.push_back({at.function, has_line ? at.line : 0, depth, category_of(at.function)});
      }
    }
    if (taken.state != thread_state::running) path.back().colour = category::blocked;
    if (taken.state == thread_state::runnable) path.back().colour = category::runnable;
    std::uint32_t end = 0;
    for (const frame_row& each : path) end = stacks_.child(end, frames_.intern(each));
    return entry->second = end - 1;
  }

  /// Each table numbers what the next one lists.
  void write(json_writer& json) {
    std::vector<std::uint32_t> nodes(stacks_.size() - 1);
    std::iota(nodes.begin(), nodes.end(), 1);
    write_table(
        json, "stackTable", nodes, "prefix",
        [&](auto node) {
          return stacks_.parent(node) != 0 ? std::optional{stacks_.parent(node) - 1} : std::nullopt;
        },
        "frame", [&](auto node) { return stacks_.label(node); });
    write_table(
        json, "frameTable", frames_.keys(), "func",
        [&](auto row) { return functions_.intern(row.function); }, "line",
        [](auto row) { return line_or_null(row.line); }, "inlineDepth",
        [](auto row) { return row.depth; }, "category", [](auto row) { return index(row.colour); },
        "subcategory", 0, "address", -1, "nativeSymbol", nullptr, "innerWindowID", 0, "column",
        nullptr);
    write_table(
        json, "funcTable", functions_.keys(), "name",
        [&](auto id) { return text(exported_name(names_.name_in_data(id))); }, "resource",
        [&](auto id) { return resource(names_[id].image); }, "fileName",
        [&](auto id) { return text(names_[names_.frames.origin(id).file]); }, "lineNumber",
        [&](auto id) { return line_or_null(names_.frames.origin(id).line); }, "columnNumber",
        nullptr, "isJS", false, "relevantForJS", false);
    constexpr int library = 1;
    write_table(
        json, "resourceTable", resources_.keys(), "lib",
        [&](auto id) { return shared_.libraries.intern(id); }, "name",
        [&](auto id) { return text(base_name(names_[names_.images.label(id)])); }, "host", nullptr,
        "type", library);
    json.key("nativeSymbols").object([&] {
      write_columns(json.members("length", 0), std::vector<int>{}, "libIndex", 0, "address", 0,
                    "name", 0, "functionSize", 0);
    });
  }

 private:
  struct frame_row {
    function_id function{};
    std::uint32_t line = 0;
    std::size_t depth = 0;  ///< Of inlining.
    category colour{};

    friend auto operator<=>(const frame_row&, const frame_row&) = default;
  };

  static std::optional<std::uint32_t> line_or_null(std::uint32_t line) {
    return line != 0 ? std::optional{line} : std::nullopt;
  }

  std::optional<std::uint32_t> text(std::string_view content) {
    if (content.empty()) return std::nullopt;
    return shared_.strings.intern(names_.texts.intern(content));
  }

  std::int64_t resource(image_id id) {
    const image_kind kind = names_.catalog[id].kind;
    if (kind == image_kind::unknown || kind == image_kind::truncated) return -1;
    return resources_.intern(id);
  }

  [[nodiscard]] category category_of(function_id id) const {
    const image& owner = names_.catalog[names_[id].image];
    if (owner.in_kernel()) return category::kernel;
    if (is_generated_code(owner)) return category::generated;
    return owner.kind == image_kind::truncated ? category::other : category::user;
  }

  naming& names_;
  shared_tables& shared_;
  boost::unordered_flat_map<std::uint64_t, std::size_t> known_;
  function_tree<std::uint32_t> stacks_;  // Of frames. Its root has no row.
  ordered_interner<frame_row> frames_;
  interner<function_id> functions_;
  interner<image_id> resources_;
};

}  // namespace opcore::detail::firefox
