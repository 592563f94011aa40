#pragma once

#include <opcore/analysis/detail/any_symbol_table.hpp>
#include <opcore/analysis/detail/image_names.hpp>
#include <opcore/model/source_code.hpp>

namespace opcore::detail {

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

/// Decides which symbols and inlined calls are the same function, and what it is called.
class function_table {
 public:
  function_table(const any_symbol_table& table, text_table& texts, image_names& images,
                 bool merges_builds)
      : table_{table}, texts_{texts}, images_{images}, merges_builds_{merges_builds} {}

  const function& operator[](function_id id) const { return functions_[index(id)]; }
  [[nodiscard]] const std::string& name(function_id id) const { return texts_[(*this)[id].name]; }
  [[nodiscard]] std::size_t size() const { return functions_.size(); }

  function_id add_unnamed(const image& owner) {
    const std::string label = owner.label();
    const auto name = label.starts_with('[') ? label : "[" + std::string{base_name(label)} + "]";
    return add({.linkage_name = texts_.intern(name), .image = owner.id}, 0);
  }

  /// Two static functions of one name differ in their place. Generated code moves, so has none.
  function_id add(const image& owner, const symbol& found) {
    const bool stays_put = (owner.kind == image_kind::file || owner.in_kernel()) && found.size > 1;
    const function added{.linkage_name = texts_.intern(found.name),
                         .image = owner.id,
                         .start = found.start,
                         .address = found.address,
                         .size = found.size,
                         .is_named = true,
                         .is_placeholder = found.placeholder};
    if (owner.kind == image_kind::source)
      return add(added, source_code::block_of(found.start).value);
    return add(added, stays_put ? position_of(owner, added, found.start.value) : 0, found);
  }

  function_id add_inlined(const image& owner, const source_location& found) {
    const function added{.linkage_name = texts_.intern(found.function),
                         .image = owner.id,
                         .is_named = true,
                         .is_inlined = true,
                         .file = texts_.intern(found.file),
                         .line = found.function_line};
    return add(added, position_of(owner, added, index(texts_.intern(found.declaration))));
  }

 private:
  function_id add(function added, std::uint64_t position, const symbol& source = {}) {
    const auto [id, is_new] =
        ids_.insert({images_.path(added.image), added.linkage_name, position, added.is_inlined});
    if (!is_new) return id;
    const auto shown = [&](const std::string& name) {
      return texts_.intern(table_.demangle(name));
    };
    added.name = added.is_named ? shown(texts_[added.linkage_name]) : added.linkage_name;
    if (!source.aliases.empty() || !source.folded.empty())
      added.aliases.emplace_back(added.linkage_name, added.name);
    for (const auto* list : {&source.folded, &source.aliases})
      for (const std::string& each : *list)
        added.aliases.emplace_back(texts_.intern(each), shown(each));
    added.is_folded = !source.folded.empty();
    if (added.is_folded) added.name = texts_.intern(folded_name(source.folded));
    functions_.push_back(std::move(added));
    return id;
  }

  /// Nothing tells which of the folded functions ran, so the name lists them.
  [[nodiscard]] std::string folded_name(const std::vector<std::string>& folded) const {
    constexpr std::size_t most_listed = 16;
    std::vector<std::string> listed;
    for (std::size_t i = 0; i < std::min(folded.size(), most_listed); ++i)
      listed.push_back(table_.demangle(folded[i]));
    if (folded.size() > most_listed)
      listed.push_back(std::to_string(folded.size() - most_listed) + " more");
    return "[folded: " + join(listed, " | ") + "]";
  }

  /// Places differ between builds, so where builds are merged namesakes are numbered instead.
  std::uint64_t position_of(const image& owner, const function& named, std::uint64_t place) {
    if (!merges_builds_) return place;
    return namesakes_[{owner.build_id + owner.content_hash, named.linkage_name, named.is_inlined}]
        .intern(place);
  }

  const any_symbol_table& table_;
  text_table& texts_;
  image_names& images_;
  bool merges_builds_;
  std::deque<function> functions_;
  interner<std::tuple<text_id, text_id, std::uint64_t, bool>, function_id> ids_;
  std::map<std::tuple<std::string, text_id, bool>, interner<std::uint64_t>> namesakes_;
};

}  // namespace opcore::detail
