#pragma once

#include <opcore/analysis/detail/function_table.hpp>
#include <opcore/analysis/granularity.hpp>
#include <opcore/base/progress.hpp>

namespace opcore::detail {

/// A place in source code, and the function that it is in.
struct code_location {
  function_id function{};
  text_id file{};
  std::uint32_t line = 0;
};

/// Finds the functions and lines of frames, asking the symbol table once for each.
class frame_table {
 public:
  frame_table(const catalog& catalog, const any_symbol_table& table, text_table& texts,
              function_table& functions, inlined_frames inlines)
      : catalog_{catalog},
        table_{table},
        texts_{texts},
        functions_{functions},
        shows_inlines_{inlines == inlined_frames::shown} {}

  /// The function that holds a frame's instruction.
  function_id holder(frame_id id) { return holder_location(id).function; }

  /// The source behind a frame, innermost first. The last is in `holder(id)`. Never empty.
  std::span<const code_location> locations(frame_id id) {
    if (state_of(id).locations.empty()) state_of(id).locations = find_locations(id);
    return state_of(id).locations;
  }

  /// The functions that stand for a frame in a stack, innermost first. Where inlined functions are
  /// hidden that is only its holder, without a file or line, so no debug information is read.
  std::span<const code_location> shown_functions(frame_id id) {
    return shows_inlines_ ? locations(id) : std::span{&holder_location(id), 1};
  }

  /// The same, always with files and lines.
  std::span<const code_location> shown_locations(frame_id id) {
    return shows_inlines_ ? locations(id) : locations(id).last(1);
  }

  /// The function that a report charges with a frame's own samples.
  function_id innermost(frame_id id) { return shown_functions(id).front().function; }

  /// The innermost file and line, which cost far less than all locations. Its function is the
  /// holder.
  code_location line(frame_id id) {
    if (state_of(id).line) return *state_of(id).line;
    const frame place = catalog_[id];
    code_location found;
    if (shows_inlines_ || !table_.find_line || place.image == image_id::truncated) {
      found = locations(id).front();
    } else {
      note_line_search();
      const source_location source = table_.find_line(catalog_[place.image], place.offset);
      found = {{}, texts_.intern(source.file), source.line};
    }
    found.function = holder(id);
    return *(state_of(id).line = found);
  }

  /// Where a function begins in the source.
  code_location origin(function_id id) {
    const function& found = functions_[id];
    if (found.is_inlined || !found.is_named) return {id, found.file, found.line};
    const auto [entry, is_new] = origins_.try_emplace(id, code_location{id});
    if (!is_new) return entry->second;
    if (const auto chain = lines_at({found.image, found.start}); !chain.empty())
      entry->second = {
          id, texts_.intern(chain.back().file),
          chain.back().function_line != 0 ? chain.back().function_line : chain.back().line};
    return entry->second;
  }

  /// The frame's address as a disassembler shows it; its offset where that is not known, and the
  /// line of a runtime's frame that has no machine code.
  std::uint64_t address(frame_id id) {
    const function& found = functions_[holder(id)];
    const file_offset at = catalog_[id].offset;
    if (const image& owner = catalog_[catalog_[id].image]; owner.kind == image_kind::source)
      return generated_address(owner, at)
          .value_or(elf_address{at - source_code::block_of(at)})
          .value;
    if (found.address.value == 0) return catalog_[catalog_[id].image].base + at.value;
    return found.address.value + (at - found.start);
  }

  [[nodiscard]] bool shows_inlines() const { return shows_inlines_; }
  [[nodiscard]] bool has_sought_lines() const { return has_sought_lines_; }

 private:
  struct frame_state {
    std::optional<code_location> holder;
    std::optional<code_location> line;
    std::vector<code_location> locations;
  };

  frame_state& state_of(frame_id id) {
    if (index(id) >= frames_.size()) frames_.resize(catalog_.frame_count());
    return frames_[index(id)];
  }

  const code_location& holder_location(frame_id id) {
    auto& known = state_of(id).holder;
    if (!known) known = code_location{find_holder(catalog_[id])};
    return *known;
  }

  function_id find_holder(frame place) {
    note_progress("finding names");
    const image& owner = catalog_[place.image];
    const auto found =
        place.image == image_id::truncated ? std::nullopt : table_.find_symbol(owner, place.offset);
    return found ? functions_.add(owner, *found) : functions_.add_unnamed(owner);
  }

  std::vector<source_location> lines_at(frame place) {
    if (!table_.find_lines || place.image == image_id::truncated) return {};
    note_line_search();
    return table_.find_lines(catalog_[place.image], place.offset);
  }

  void note_line_search() {
    has_sought_lines_ = true;
    note_progress("finding source lines");
  }

  std::vector<code_location> find_locations(frame_id id) {
    const image& owner = catalog_[catalog_[id].image];
    std::vector<code_location> chain;
    for (const source_location& each : lines_at(catalog_[id])) {
      const bool is_inlined = !each.function.empty();
      const auto inlined = is_inlined ? functions_.add_inlined(owner, each) : function_id{};
      const text_id file = texts_.intern(each.file);
      chain.push_back({is_inlined ? inlined : holder(id), file, each.line});
    }
    chain.resize(std::max<std::size_t>(chain.size(), 1));
    chain.back().function = holder(id);
    return chain;
  }

  const catalog& catalog_;
  const any_symbol_table& table_;
  text_table& texts_;
  function_table& functions_;
  bool shows_inlines_;
  bool has_sought_lines_ = false;
  std::vector<frame_state> frames_;
  boost::unordered_flat_map<function_id, code_location> origins_;
};

}  // namespace opcore::detail
