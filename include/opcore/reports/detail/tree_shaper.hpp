#pragma once

#include <opcore/reports/tree_options.hpp>

namespace opcore::detail {

/// Makes of some stacks the tree that `tree_options` ask for. Each label stands for a function and,
/// with call sites, a line.
class tree_shaper {
 public:
  using label = std::uint32_t;
  using stack_tree = function_tree<label>;

  tree_shaper(naming& names, const tree_options& options) : names_{names}, options_{options} {}

  [[nodiscard]] code_location place_of(label known) const {
    if (!options_.call_sites) return {function_id(known)};
    const auto& [function, file, line] = places_[known];
    return {function, file, line};
  }

  /// Top-down, where a label has the line from which its function was called.
  stack_tree shape(std::span<const sample_view* const> samples) {
    stacks_.clear();
    large_vector<std::uint32_t> ends;  // By sample.
    ends.reserve(samples.size());
    stacks_.for_each_sample(samples, [&](const sample_view& each) {
      ends.push_back(stacks_.node_of_frames(
          names_, each.raw().stack, 0, [&](frame_id id, auto& labels) { add_labels(id, labels); }));
    });
    stack_tree shaped;
    shaped.reserve(stacks_.size());
    large_vector<progress> reached(stacks_.size());
    for (std::uint32_t node = 1; node < stacks_.size(); ++node)
      reached[node] = descend(shaped, reached[stacks_.parent(node)], node);
    for (std::size_t i = 0; i < samples.size(); ++i)
      if (const progress& end = reached[ends[i]];
          ends[i] != 0 && (end.is_focused || options_.focus.empty()))
        shaped.add(end.node, samples[i]->amount());
    return shaped;
  }

  /// The same stacks from their innermost function, where a label has the line at which its
  /// function made the call.
  stack_tree inverted(const stack_tree& top_down) {
    stack_tree bottom_up;
    for (std::uint32_t end = 1; end < top_down.size(); ++end) {
      if (!top_down.is_end(end)) continue;
      std::uint32_t at = 0;
      code_location below;
      for (std::uint32_t node = end; node != 0; node = top_down.parent(node)) {
        const code_location here = place_of(top_down.label(node));
        at = bottom_up.child(at, label_of({here.function, below.file, below.line}));
        below = here;
      }
      bottom_up.add(at, top_down.self(end));
    }
    return bottom_up;
  }

 private:
  enum class role : std::uint8_t { unknown, ordinary, inlined_library, start_up, main };

  /// Where a stack has got to in the shaped tree.
  struct progress {
    std::uint32_t node = 0;
    bool is_focused = false;
    bool is_starting = true;  ///< It has had only start-up code.
    bool is_in_library = false;
  };

  label label_of(const code_location& place) {
    return options_.call_sites ? places_.intern({place.function, place.file, place.line})
                               : static_cast<label>(place.function);
  }

  void add_labels(frame_id id, std::vector<label>& labels) {
    for (const code_location& each : options_.call_sites ? names_.frames.shown_locations(id)
                                                         : names_.frames.shown_functions(id))
      labels.push_back(label_of(each));
  }

  progress descend(stack_tree& shaped, progress above, std::uint32_t node) {
    const function_id function = place_of(stacks_.label(node)).function;
    const bool is_top_down = options_.direction == tree_direction::top_down;
    if (above.is_focused && !is_top_down) return above;
    const bool meets_focus =
        !options_.focus.empty() && !above.is_focused && focus_.matches(function);
    if (!options_.focus.empty() && is_top_down && !above.is_focused && !meets_focus) return above;

    const role is = options_.folds_library && !meets_focus ? role_of(function) : role::ordinary;
    progress now{above.node, above.is_focused || meets_focus,
                 above.is_starting && is != role::ordinary, is == role::inlined_library};
    if (now.is_in_library && above.is_in_library) return now;
    if (above.is_starting && (is == role::main || (is == role::ordinary && stands_for_main(node))))
      now.node = 0;
    if (now.node != 0 && options_.recursive_calls == recursion::folded &&
        place_of(shaped.label(now.node)).function == function)
      return now;
    const code_location caller =
        now.node != 0 ? place_of(stacks_.label(stacks_.parent(node))) : code_location{};
    now.node = shaped.child(now.node, label_of({function, caller.file, caller.line}));
    return now;
  }

  role role_of(function_id id) {
    roles_.resize(names_.functions.size());
    role& known = roles_[index(id)];
    if (known != role::unknown) return known;
    const function& found = names_[id];
    const std::string& name = names_[found.name];
    if (found.is_inlined && names_.own.is_library_code({id, found.file}))
      return known = role::inlined_library;
    if (found.image == image_id::truncated) return known = role::ordinary;
    if (name == "main" || (name.ends_with("main") && is_main_of_module(name)))
      return known = role::main;
    const bool is_c_library =
        starts_with_any(base_name(names_.catalog[found.image].path), {"libc.so", "libc-", "ld-"});
    return known = is_c_library || is_system_name(name) ? role::start_up : role::ordinary;
  }

  /// What the C library calls as `main` may have been stripped of its name, or have jumped on.
  [[nodiscard]] bool stands_for_main(std::uint32_t node) const {
    const std::uint32_t caller = stacks_.parent(node);
    if (!options_.folds_library || caller == 0 || stacks_.parent(caller) == 0) return false;
    const auto function_at = [&](std::uint32_t at) { return place_of(stacks_.label(at)).function; };
    const function& between = names_[function_at(caller)];
    return (between.is_placeholder || names_[between.name] == "__libc_start_call_main") &&
           names_.functions.name(function_at(stacks_.parent(caller)))
               .starts_with("__libc_start_main");
  }

  /// Rust's `crate::main` and Go's `main.main`.
  static bool is_main_of_module(const std::string& name) {
    const name_parts whole{name};
    return whole.parts.size() == 2 && whole.parts[1].name == "main" && !is_system_name(name);
  }

  naming& names_;
  const tree_options& options_;
  name_pattern focus_{names_, options_.focus};
  stack_tree stacks_{recursion::kept, stack_tree::equal_paths::apart};  // Labelled by their lines.
  interner<std::tuple<function_id, text_id, std::uint32_t>> places_;
  std::vector<role> roles_;  // By function.
};

}  // namespace opcore::detail
