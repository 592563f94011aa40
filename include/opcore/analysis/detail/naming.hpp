#pragma once

#include <functional>
#include <opcore/base/progress.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/concepts.hpp>
#include <unordered_map>

namespace opcore::detail {

enum class text_id : std::uint32_t { empty = 0 };
enum class function_id : std::uint32_t {};

/// A function as reports know it.
struct function {
  text_id name{};
  text_id linkage_name{};
  image_id image{};
  file_offset start{};
  elf_address address{};
  std::uint64_t size = 0;
  bool is_named = false;  ///< False for the one function that stands for an image's unnamed code.
  bool is_placeholder = false;
  bool is_inlined = false;
  bool is_folded = false;  ///< `linkage_name` is then that of only one of the functions.
  text_id file{};          ///< With `line`, where an inlined function is declared.
  std::uint32_t line = 0;
  /// Every name that it has, mangled and as shown, if it has several.
  std::vector<std::pair<text_id, text_id>> aliases{};
};

/// A place in source code, and the function that it is in.
struct code_location {
  function_id function{};
  text_id file{};
  std::uint32_t line = 0;
};

/// Names the frames of a catalog, asking the tables once for each.
class resolver {
 public:
  /// With `inlines`, inlined functions count as frames of their own.
  template <SymbolTable Table>
  resolver(const catalog& catalog, Table& table, bool inlines)
      : catalog_{catalog},
        inlines_{inlines},
        find_symbol_{[&table](const image& owner, file_offset at) -> std::optional<symbol> {
          return table.find_symbol(owner, at);
        }} {
    if constexpr (LineTable<Table>)
      find_lines_ = [&table](const image& owner, file_offset at) -> std::vector<source_location> {
        return table.find_lines(owner, at);
      };
    if constexpr (requires { table.find_line(catalog[image_id{}], file_offset{}); })
      find_line_ = [&table](const image& owner, file_offset at) -> source_location {
        return table.find_line(owner, at);
      };
    if constexpr (requires { table.demangle(std::string_view{}); })
      demangle = [&table](std::string_view name) -> std::string { return table.demangle(name); };
    intern("");
  }

  [[nodiscard]] const catalog& names() const { return catalog_; }
  const std::string& operator[](text_id id) const { return texts_[index(id)]; }
  const function& operator[](function_id id) const { return functions_[index(id)]; }
  [[nodiscard]] const std::string& name_of(function_id id) const {
    return (*this)[(*this)[id].name];
  }
  [[nodiscard]] std::size_t function_count() const { return functions_.size(); }

  [[nodiscard]] bool has_sought_lines() const { return has_sought_lines_; }

  text_id intern(std::string_view text) {
    if (const auto known = text_ids_.find(text); known != text_ids_.end()) return known->second;
    const auto id = text_id(texts_.size());
    return text_ids_[texts_.emplace_back(text)] = id;
  }

  /// Images of one path are one image in reports, whatever their build or process.
  text_id label_of(image_id id) {
    while (labels_.size() <= index(id))
      labels_.push_back(intern(catalog_[image_id(labels_.size())].label()));
    return labels_[index(id)];
  }

  /// The same for OProfile's tables, which show a source's own names for anonymous and kernel code.
  text_id path_of(image_id id) {
    while (paths_.size() <= index(id)) {
      const image& next = catalog_[image_id(paths_.size())];
      const text_id path = intern(next.path);
      paths_.push_back(
          merges_builds && !next.build_id.empty()
              ? first_paths_.try_emplace({next.build_id, base_name(next.path)}, path).first->second
              : path);
      if (!next.found_at.empty()) found_at_.emplace(paths_.back(), next.found_at);
    }
    return paths_[index(id)];
  }

  /// Where the image of that path is on this machine, if its source knows; else the path.
  [[nodiscard]] const std::string& found_at(text_id path) const {
    const auto found = found_at_.find(path);
    return found != found_at_.end() ? found->second : (*this)[path];
  }

  /// A function's name in OProfile's tables, where unnamed code goes by the path of its image.
  [[nodiscard]] const std::string& title_of(function_id id) const {
    return (*this)[id].is_named ? name_of(id) : catalog_[(*this)[id].image].path;
  }

  /// The function that holds a frame's instruction.
  function_id holder_of(frame_id id) {
    auto& known = state_of(id).holder;
    if (!known) known = find_holder(catalog_[id]);
    return *known;
  }

  /// The source behind a frame, innermost first. The last is in `holder_of(id)`. Never empty.
  std::span<const code_location> locations_of(frame_id id) {
    if (state_of(id).locations.empty()) state_of(id).locations = find_locations(id);
    return state_of(id).locations;
  }

  /// The inlined functions among them, if they count as frames.
  std::span<const code_location> inlined_in(frame_id id) {
    return inlines_ ? locations_of(id).first(locations_of(id).size() - 1)
                    : std::span<const code_location>{};
  }

  /// The innermost file and line, which cost far less than all locations. Its function is the
  /// holder.
  code_location line_of(frame_id id) {
    if (state_of(id).line) return *state_of(id).line;
    const frame place = catalog_[id];
    code_location found;
    if (inlines_ || !find_line_ || place.image == image_id::truncated) {
      found = locations_of(id).front();
    } else {
      note_line_search();
      const source_location source = find_line_(catalog_[place.image], place.offset);
      found = {{}, intern(source.file), source.line};
    }
    found.function = holder_of(id);
    return *(state_of(id).line = found);
  }

  /// The function that a report charges with a frame's own samples.
  function_id innermost(frame_id id) {
    return inlines_ ? locations_of(id).front().function : holder_of(id);
  }

  /// Visits a stack's functions from the innermost outwards, until `visit` returns false.
  template <class Visit>
  void for_each_function(stack_id stack, Visit visit) {
    if (++walks_ % 4096 == 0) note_progress("following stacks");
    for (; stack != stack_id::empty; stack = catalog_.caller(stack)) {
      if (!inlines_) {
        if (!visit(holder_of(catalog_.leaf(stack)))) return;
        continue;
      }
      for (const code_location& each : locations_of(catalog_.leaf(stack)))
        if (!visit(each.function)) return;
    }
  }

  /// Where a function begins in the source.
  code_location origin_of(function_id id) {
    const function& found = (*this)[id];
    if (found.is_inlined || !found.is_named) return {id, found.file, found.line};
    const auto [entry, is_new] = origins_.try_emplace(id, code_location{id});
    if (const auto chain =
            is_new ? lines_at({found.image, found.start}) : std::vector<source_location>{};
        !chain.empty())
      entry->second = {
          id, intern(chain.back().file),
          chain.back().function_line != 0 ? chain.back().function_line : chain.back().line};
    return entry->second;
  }

  /// The frame's address as a disassembler shows it; its offset where that is not known.
  std::uint64_t address_of(frame_id id) {
    const function& holder = (*this)[holder_of(id)];
    const file_offset at = catalog_[id].offset;
    if (holder.address.value == 0) return catalog_[catalog_[id].image].base + at.value;
    return holder.address.value + (at - holder.start);
  }

  /// May be replaced before the first lookup.
  std::function<std::string(std::string_view)> demangle = [](std::string_view name) {
    return std::string{name};
  };

  /// May be set before the first lookup. A binary is then one wherever it was installed, and a
  /// function is one in all its builds, with the place that it has in the first.
  bool merges_builds = false;

 private:
  /// By build and name: the places of the functions, numbered as they are met.
  using namesake_numbers =
      std::map<std::pair<std::string, text_id>, std::map<std::uint64_t, std::uint64_t>>;

  struct frame_state {
    std::optional<function_id> holder;
    std::optional<code_location> line;
    std::vector<code_location> locations;
  };

  frame_state& state_of(frame_id id) {
    if (index(id) >= frames_.size()) frames_.resize(catalog_.frame_count());
    return frames_[index(id)];
  }

  std::vector<source_location> lines_at(frame place) {
    if (!find_lines_ || place.image == image_id::truncated) return {};
    note_line_search();
    return find_lines_(catalog_[place.image], place.offset);
  }

  void note_line_search() {
    has_sought_lines_ = true;
    note_progress("finding source lines");
  }

  /// Two static functions of one name differ in `position`. Generated code moves, so has none.
  function_id add(function added, std::uint64_t position, const symbol& source = {}) {
    const auto [entry, is_new] = function_ids_.try_emplace(
        {path_of(added.image), added.linkage_name, position, added.is_inlined},
        function_id(functions_.size()));
    if (!is_new) return entry->second;
    added.name =
        added.is_named ? intern(demangle((*this)[added.linkage_name])) : added.linkage_name;
    if (!source.aliases.empty() || !source.folded.empty())
      added.aliases.emplace_back(added.linkage_name, added.name);
    for (const auto* list : {&source.folded, &source.aliases})
      for (const std::string& each : *list)
        added.aliases.emplace_back(intern(each), intern(demangle(each)));
    added.is_folded = !source.folded.empty();
    if (added.is_folded) added.name = intern(folded_name(source.folded));
    functions_.push_back(std::move(added));
    return entry->second;
  }

  /// Nothing tells which of the folded functions ran, so the name lists them.
  [[nodiscard]] std::string folded_name(const std::vector<std::string>& folded) const {
    constexpr std::size_t most_listed = 16;
    std::vector<std::string> listed;
    for (std::size_t i = 0; i < std::min(folded.size(), most_listed); ++i)
      listed.push_back(demangle(folded[i]));
    if (folded.size() > most_listed)
      listed.push_back(std::to_string(folded.size() - most_listed) + " more");
    return "[folded: " + join(listed, " | ") + "]";
  }

  /// Places differ between builds, so where builds are merged namesakes are numbered instead.
  std::uint64_t position_of(const image& owner, text_id name, std::uint64_t place,
                            namesake_numbers& numbers) const {
    if (!merges_builds) return place;
    auto& namesakes = numbers[{owner.build_id + owner.content_hash, name}];
    return namesakes.try_emplace(place, namesakes.size()).first->second;
  }

  function_id find_holder(frame place) {
    note_progress("finding names");
    const image& owner = catalog_[place.image];
    const auto found =
        place.image == image_id::truncated ? std::nullopt : find_symbol_(owner, place.offset);
    if (!found) {
      const std::string label = owner.label();
      return add({.linkage_name = intern(
                      label.starts_with('[') ? label : "[" + std::string{base_name(label)} + "]"),
                  .image = place.image},
                 0);
    }
    const bool stays_put = (owner.kind == image_kind::file || owner.in_kernel()) && found->size > 1;
    const text_id name = intern(found->name);
    return add({.linkage_name = name,
                .image = place.image,
                .start = found->start,
                .address = found->address,
                .size = found->size,
                .is_named = true,
                .is_placeholder = found->placeholder},
               stays_put ? position_of(owner, name, found->start.value, namesakes_) : 0, *found);
  }

  std::vector<code_location> find_locations(frame_id id) {
    const frame place = catalog_[id];
    std::vector<code_location> chain;
    for (const source_location& each : lines_at(place)) {
      const function inlined{.linkage_name = intern(each.function),
                             .image = place.image,
                             .is_named = true,
                             .is_inlined = true,
                             .file = intern(each.file),
                             .line = each.function_line};
      const std::uint64_t position =
          position_of(catalog_[place.image], inlined.linkage_name, index(intern(each.declaration)),
                      inlined_namesakes_);
      chain.push_back({each.function.empty() ? holder_of(id) : add(inlined, position),
                       intern(each.file), each.line});
    }
    chain.resize(std::max<std::size_t>(chain.size(), 1));
    chain.back().function = holder_of(id);
    return chain;
  }

  const catalog& catalog_;
  bool inlines_;
  bool has_sought_lines_ = false;
  std::uint64_t walks_ = 0;
  std::function<std::optional<symbol>(const image&, file_offset)> find_symbol_;
  std::function<std::vector<source_location>(const image&, file_offset)> find_lines_;
  std::function<source_location(const image&, file_offset)> find_line_;
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, text_id> text_ids_;
  std::vector<text_id> labels_;
  std::vector<text_id> paths_;
  std::map<text_id, std::string> found_at_;
  std::map<std::pair<std::string_view, std::string_view>, text_id>
      first_paths_;  // By build id and file name.
  namesake_numbers namesakes_;
  namesake_numbers inlined_namesakes_;
  std::map<function_id, code_location> origins_;
  std::deque<function> functions_;
  std::map<std::tuple<text_id, text_id, std::uint64_t, bool>, function_id> function_ids_;
  std::vector<frame_state> frames_;
};

}  // namespace opcore::detail
