#pragma once

#include <boost/core/noncopyable.hpp>
#include <memory>
#include <opcore/analysis/detail/names/shown_names.hpp>
#include <opcore/analysis/detail/own_code.hpp>

namespace opcore::detail {

struct dataset_contents;

/// What a pattern has been found to match. In the vectors 0 is "not tried", 1 "no" and 2 "yes".
struct pattern_matches {
  std::vector<std::uint8_t> functions;
  std::vector<std::uint8_t> stacks;
  std::optional<bool> is_a_name;  ///< Whether it is some function's whole or short name.
  boost::unordered_flat_map<std::pair<std::size_t, std::uint64_t>, bool> labels;  // By key, value.
};

/// The names of one source's images, functions and frames, which are looked up on first use. A
/// dataset and a stream of samples each have one, and all their `sample_view`s refer to it.
struct naming : std::enable_shared_from_this<naming>, private boost::noncopyable {
  naming(const opcore::catalog& known, any_symbol_table symbols, inlined_frames inlines,
         const granularity& kept_apart = {.times = true})
      : catalog{known},
        table{std::move(symbols)},
        kept{kept_apart},
        frames{catalog, table, texts, functions, inlines} {}

  const std::string& operator[](text_id id) const { return texts[id]; }
  const function& operator[](function_id id) const { return functions[id]; }

  /// For people to read. It is the whole name only if that was asked for.
  const std::string& short_name(function_id id) {
    return length == name_length::whole ? functions.name(id) : shown.of(id);
  }

  /// For programs to read. It is the short name only if that was asked for.
  const std::string& name_in_data(function_id id) {
    return length == name_length::shortened ? shown.of(id) : functions.name(id);
  }

  /// Whether an output has short names.
  [[nodiscard]] bool shortens(bool is_for_people) const {
    return length == name_length::by_reader ? is_for_people : length == name_length::shortened;
  }

  /// Throws unless the samples have kept what `member` of their granularity stands for.
  static void require(bool is_kept, std::string_view member) {
    if (!is_kept)
      throw error{"the dataset was loaded without its " + std::string{member}, "",
                  "Set load_options::keep." + std::string{member} + "."};
  }

  /// Ids mean something only in their own profile.
  void require_same(const naming& other) const {
    if (this != &other)
      throw error{"these samples are of several datasets", "", "Read the profiles with open_all."};
  }

  /// Visits a stack's functions from the innermost outwards, until `visit` returns false.
  template <class Visit>
  void for_each_function(stack_id stack, Visit visit) {
    note_stack_walk();
    for (; stack != stack_id::empty; stack = catalog.caller(stack))
      for (const code_location& each : frames.shown_functions(catalog.leaf(stack)))
        if (!visit(each.function)) return;
  }

  void require_stacks() const {
    if (catalog.has_skipped_stacks && !kept.stacks)
      throw error{"the profile was opened without its stacks", "", "Set open_options::stacks."};
    require(kept.stacks, "stacks");
  }

  void note_stack_walk() {
    require_stacks();
    if (++walks % 4096 == 0) note_progress("following stacks");
  }

  std::shared_ptr<void> owned;  ///< The source and the table, where `load` was given temporaries.
  const opcore::catalog& catalog;
  const any_symbol_table table;
  const granularity kept;
  text_table texts;
  image_names images{catalog, texts, !kept.builds};
  function_table functions{table, texts, images, !kept.builds};
  frame_table frames;
  name_length length = name_length::by_reader;
  shown_names shown{functions, texts, images};
  own_code own{catalog, texts, images, functions, frames};
  std::map<std::string, pattern_matches, std::less<>> patterns;
  std::weak_ptr<const dataset_contents> loaded;  ///< What `load` gave; nothing for a stream.
  std::uint64_t walks = 0;
  bool has_sought_wakers = false;
  boost::unordered_flat_map<std::uint64_t, text_id> waker_labels;  ///< By key and waker.
};

}  // namespace opcore::detail
