#pragma once

#include <opcore/base/text.hpp>
#include <opcore/model/concepts.hpp>
#include <opcore/model/imported_code.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/sources/pprof/document.hpp>

namespace opcore::detail::pprof {

/// Turns a file's mappings into images, and its locations into named frames. `Table` knows the
/// binaries that are at hand, which tell where functions begin and end.
template <SymbolTable Table>
class frame_builder {
 public:
  frame_builder(catalog& catalog, text_allowance& texts, Table binaries)
      : catalog_{catalog}, texts_{texts}, binaries_{std::move(binaries)} {}

  image_id image_of(const document::mapping* mapped) {
    return memoized(images_, mapped,
                    [&] { return catalog_.add(describe(mapped != nullptr ? *mapped : unmapped)); });
  }

  /// An image that is known by name alone.
  image_id image_called(std::string_view label) {
    return label == "[unknown]" ? image_id::unknown
                                : catalog_.add(describe({.file = label, .build_id = {}}));
  }

  frame frame_of(const document::location& place) {
    return memoized(frames_, &place, [&] { return build(place); });
  }

 private:
  static constexpr document::mapping unmapped{};

  image describe(const document::mapping& mapped) {
    image found =
        imported::image_called(texts_.copy(mapped.file), mapped.start, imported::unnamed_in_pprof);
    if (found.kind != image_kind::file && found.kind != image_kind::vdso) return found;
    found.build_id = to_lower(texts_.copy(mapped.build_id));
    found.problem = found.build_id.empty() ? imported::pprof_without_id.text : "";
    return found;
  }

  /// Reports demangle names themselves, as the user asks.
  std::string name_of(const document::function& named) {
    const bool is_mangled = looks_mangled(named.system_name);
    return texts_.copy(is_mangled || named.name.empty() ? named.system_name : named.name);
  }

  /// Empty if the file has only a name, so that the binary may tell more.
  std::vector<source_location> lines_of(const document::location& place) {
    const auto narrow = [](std::uint64_t line) {
      return std::in_range<std::uint32_t>(line) ? static_cast<std::uint32_t>(line) : 0;
    };
    std::vector<source_location> lines;
    for (const document::line& each : place.lines)
      lines.push_back({&each == &place.lines.back() ? "" : name_of(*each.owner),
                       texts_.copy(each.owner->file), narrow(each.number),
                       narrow(each.owner->start_line), std::to_string(each.owner->start_line)});
    if (lines.size() == 1 && lines[0].file.empty()) lines.clear();
    return lines;
  }

  /// The function that the profile, or else a matching binary, already has at a place.
  std::optional<symbol> function_at(const image& owner, file_offset at, const std::string& name) {
    if (const symbol* recorded = owner.symbol_at(at)) return *recorded;
    auto found = owner.kind == image_kind::file ? binaries_.find_symbol(owner, at) : std::nullopt;
    if (found && found->placeholder && found->name != name) found.reset();
    return found;
  }

  frame build(const document::location& place) {
    const document::mapping& mapped = place.owner != nullptr ? *place.owner : unmapped;
    const std::string name = place.lines.empty() ? "" : name_of(*place.lines.back().owner);
    if (name == "[truncated]" && place.owner == nullptr)
      return truncation_mark(stack_end(place.address < 255 ? place.address : 0));
    const image& owner = catalog_[image_of(place.owner)];
    const bool is_mapped = place.address >= mapped.start && place.address < mapped.limit;
    frame found{owner.id, file_offset{place.address}};
    if (is_mapped && !owner.in_kernel()) found.offset.value += mapped.offset - mapped.start;
    // Exports call code without a name after its image.
    const std::string stem{base_name(owner.path)};
    const bool is_named =
        !name.empty() && name != (stem.starts_with('[') ? stem : "[" + stem + "]");

    std::vector<source_location> lines = lines_of(place);
    std::optional<symbol> known = function_at(owner, found.offset, name);
    const auto earlier = owner.lines.find(found.offset);
    const bool is_taken = (known && known->name != name && (is_named || !is_mapped)) ||
                          (earlier != owner.lines.end() && earlier->second != lines);
    if (is_taken || (!is_mapped && (place.address == 0 || owner.kind == image_kind::file))) {
      found.offset = made_.spare_offset(owner);
      known.reset();
    }
    if (is_named && owner.symbol_at(found.offset) == nullptr)
      catalog_.add(owner.id, known.value_or(symbol{.name = name,
                                                   .start = found.offset,
                                                   .size = 1,
                                                   .placeholder = name.starts_with(stem + "+0x")}));
    if (!lines.empty()) catalog_.add(found, std::move(lines));
    return found;
  }

  catalog& catalog_;
  text_allowance& texts_;
  Table binaries_;
  std::map<const document::mapping*, image_id> images_;
  boost::unordered_flat_map<const document::location*, frame> frames_;
  imported::frame_maker made_{catalog_};
};

}  // namespace opcore::detail::pprof
