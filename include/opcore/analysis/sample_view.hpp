#pragma once

#include <opcore/analysis/detail/naming.hpp>
#include <opcore/analysis/tally.hpp>
#include <opcore/base/pattern.hpp>
#include <opcore/model/imported_code.hpp>

namespace opcore {

class sample_view;

namespace detail {

inline resolver& resolver_of(const sample_view& view);
inline frame_id leaf_of(const sample_view& view);
inline tally& amount_in(sample_view& view);

inline tally tally_of(const sample& taken) {
  const auto weight = static_cast<double>(taken.weight);
  if (taken.count == 1) return {1, taken.weight, weight * weight};
  return {taken.count, taken.weight,
          taken.count == 0 ? 0 : weight * weight / static_cast<double>(taken.count)};
}

/// Whether a stack begins with its thread's name, as one from folded stacks does.
inline bool starts_with_comm(const resolver& names, function_id outermost, const task& thread) {
  const image& owner = names.names()[names[outermost].image];
  const bool is_folded = owner.kind == image_kind::unknown || owner.kind == image_kind::truncated ||
                         imported::problem_of(owner) == &imported::folded_stacks;
  return is_folded &&
         names[names[outermost].linkage_name] == (thread.comm.empty() ? "[unknown]" : thread.comm);
}

/// Whether `pattern` is `name` as shown, or without its parameters, its place or the anonymous
/// namespace that it starts with.
inline bool spells_name(const std::string& pattern, const std::string& name) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  const auto spells = [&](const std::string& text) {
    return matches(pattern, text) ||
           (!pattern.empty() && text.starts_with(pattern) &&
            (text[pattern.size()] == '(' || text.compare(pattern.size(), 4, " at ") == 0));
  };
  return spells(name) || (name.starts_with(unnamed) && spells(name.substr(unnamed.size())));
}

/// Whether `pattern` names a function by any of its names, mangled or not.
inline bool names_function(const resolver& names, function_id id, const std::string& pattern) {
  const auto is_meant = [&](const std::pair<text_id, text_id>& name) {
    return pattern == names[name.first] || spells_name(pattern, names[name.second]);
  };
  return is_meant({names[id].linkage_name, names[id].name}) ||
         std::ranges::any_of(names[id].aliases, is_meant);
}

}  // namespace detail

/// A sample with its names. It is cheap to copy, and looks up only what is asked of it.
/// It and the text that it returns are valid while the range that gave it exists.
class sample_view {
 public:
  sample_view() = default;
  sample_view(const sample& taken, detail::resolver& names)
      : sample_view{taken, detail::tally_of(taken), names} {}
  sample_view(const sample& taken, const tally& sum, detail::resolver& names)
      : sample_{taken}, tally_{sum}, names_{&names} {}

  [[nodiscard]] const sample& raw() const { return sample_; }
  [[nodiscard]] const tally& amount() const { return tally_; }
  [[nodiscard]] const opcore::catalog& catalog() const { return names_->names(); }
  [[nodiscard]] const opcore::event& event() const { return catalog()[sample_.event]; }
  [[nodiscard]] const opcore::task& task() const { return catalog()[sample_.task]; }
  /// The process's executable.
  [[nodiscard]] const opcore::image& app() const { return catalog()[task().app]; }
  /// The image that holds the sampled instruction.
  [[nodiscard]] const opcore::image& image() const { return catalog()[catalog()[leaf()].image]; }

  /// The function that was running. Code without a name has its image's, in brackets.
  [[nodiscard]] const std::string& symbol() const {
    return names_->name_of(names_->innermost(leaf()));
  }
  /// Empty if it is not known.
  [[nodiscard]] const std::string& file() const { return (*names_)[names_->line_of(leaf()).file]; }
  /// 0 if it is not known.
  [[nodiscard]] std::uint32_t line() const { return names_->line_of(leaf()).line; }

  /// The functions on the stack, innermost first. A cut stack ends in "[truncated]".
  [[nodiscard]] std::vector<std::string_view> stack() const {
    std::vector<std::string_view> functions;
    names_->for_each_function(sample_.stack, [&](detail::function_id each) {
      functions.emplace_back(names_->name_of(each));
      return true;
    });
    return functions;
  }

  /// `pattern` is a name, with or without its parameters, or a shell glob.
  [[nodiscard]] bool stack_contains(const std::string& pattern) const {
    bool found = false;
    names_->for_each_function(sample_.stack, [&](detail::function_id each) {
      return !(found = detail::names_function(*names_, each, pattern));
    });
    return found;
  }

  /// Who called the innermost function that matches `pattern`, passing over its calls to itself.
  /// Empty if there is no such function, or nothing called it.
  [[nodiscard]] std::string_view caller_of(const std::string& pattern) const {
    bool passed = false;
    std::string_view caller;
    names_->for_each_function(sample_.stack, [&](detail::function_id each) {
      const bool is_match = detail::names_function(*names_, each, pattern);
      if (passed && !is_match) caller = names_->name_of(each);
      passed = passed || is_match;
      return caller.empty();
    });
    return caller;
  }

 private:
  friend detail::resolver& detail::resolver_of(const sample_view& view);
  friend frame_id detail::leaf_of(const sample_view& view);
  friend tally& detail::amount_in(sample_view& view);

  [[nodiscard]] frame_id leaf() const { return catalog().leaf(sample_.stack); }

  sample sample_;
  tally tally_;
  detail::resolver* names_ = nullptr;
};

inline detail::resolver& detail::resolver_of(const sample_view& view) { return *view.names_; }
inline frame_id detail::leaf_of(const sample_view& view) { return view.leaf(); }
inline tally& detail::amount_in(sample_view& view) { return view.tally_; }

}  // namespace opcore
