#pragma once

#include <opcore/analysis/detail/name_pattern.hpp>
#include <opcore/analysis/function_view.hpp>
#include <opcore/analysis/tally.hpp>

namespace opcore {

class sample_view;

namespace detail {

inline naming& naming_of(const sample_view& view);
inline frame_id leaf_of(const sample_view& view);
inline tally& amount_in(sample_view& view);

inline tally tally_of(const sample& taken) {
  const auto weight = static_cast<double>(taken.weight);
  if (taken.precision != 0)
    return {taken.count, taken.weight, weight * weight * relative_variance(taken.precision)};
  if (taken.count == 1) return {1, taken.weight, weight * weight};
  return {taken.count, taken.weight,
          taken.count == 0 ? 0 : weight * weight / static_cast<double>(taken.count)};
}

}  // namespace detail

/// A sample with its names. It is cheap to copy, and looks up only what is asked of it.
/// It and the text that it returns are valid while the dataset or range that gave it exists.
class sample_view {
 public:
  sample_view() = default;
  sample_view(const sample& taken, detail::naming& names)
      : sample_view{taken, detail::tally_of(taken), names} {}
  sample_view(const sample& taken, const tally& sum, detail::naming& names)
      : sample_{taken}, tally_{sum}, names_{&names} {}

  [[nodiscard]] const sample& raw() const { return sample_; }
  [[nodiscard]] const tally& amount() const { return tally_; }
  [[nodiscard]] const opcore::catalog& catalog() const { return names_->catalog; }
  [[nodiscard]] const opcore::event& event() const { return catalog()[sample_.event]; }
  [[nodiscard]] const opcore::task& task() const { return catalog()[sample_.task]; }
  /// The process's executable.
  [[nodiscard]] const opcore::image& app() const { return catalog()[task().app]; }
  /// The image that holds the sampled instruction.
  [[nodiscard]] const opcore::image& image() const { return catalog().leaf_image(sample_.stack); }

  /// The function that was running. Code without a name has its image's, in brackets.
  [[nodiscard]] const std::string& symbol() const {
    return names_->functions.name(names_->frames.innermost(leaf()));
  }
  /// Empty if it is not known.
  [[nodiscard]] const std::string& file() const {
    return (*names_)[names_->frames.line(leaf()).file];
  }
  /// 0 if it is not known.
  [[nodiscard]] std::uint32_t line() const { return names_->frames.line(leaf()).line; }

  /// The functions on the stack, innermost first. A cut stack ends in "[truncated]".
  [[nodiscard]] std::vector<std::string_view> stack() const {
    std::vector<std::string_view> functions;
    names_->for_each_function(sample_.stack, [&](detail::function_id each) {
      functions.emplace_back(names_->functions.name(each));
      return true;
    });
    return functions;
  }

  /// The same with each function's image, file and line, for which debug information is read.
  [[nodiscard]] std::vector<stack_frame> frames() const {
    std::vector<stack_frame> all;
    names_->note_stack_walk();
    for (stack_id at = sample_.stack; at != stack_id::empty; at = catalog().caller(at))
      for (const detail::code_location& each : names_->frames.shown_locations(catalog().leaf(at)))
        all.push_back({{each.function, *names_}, (*names_)[each.file], each.line});
    return all;
  }

  /// The same wait with the task and stack of the recorded thread that ended it, if one did.
  [[nodiscard]] std::optional<sample_view> waker() const {
    const opcore::waker& found = catalog()[sample_.waker];
    if (found.stack == stack_id::empty) return std::nullopt;
    sample_view seen = *this;
    seen.sample_.stack = found.stack;
    seen.sample_.task = found.task;
    seen.sample_.waker = waker_id::unknown;
    return seen;
  }

  /// `pattern` is a name, with or without its parameters, or a shell glob.
  [[nodiscard]] bool stack_contains(const std::string& pattern) const {
    return detail::name_pattern{*names_, pattern}.is_on(sample_.stack);
  }

  /// Who called the innermost function that matches `pattern`, passing over its calls to itself.
  /// Empty if there is no such function, or nothing called it.
  [[nodiscard]] std::string_view caller_of(const std::string& pattern) const {
    detail::name_pattern callee{*names_, pattern};
    bool passed = false;
    std::string_view caller;
    names_->for_each_function(sample_.stack, [&](detail::function_id each) {
      const bool is_match = callee.matches(each);
      if (passed && !is_match) caller = names_->functions.name(each);
      passed = passed || is_match;
      return caller.empty();
    });
    return caller;
  }

 private:
  friend detail::naming& detail::naming_of(const sample_view& view);
  friend frame_id detail::leaf_of(const sample_view& view);
  friend tally& detail::amount_in(sample_view& view);

  [[nodiscard]] frame_id leaf() const { return catalog().leaf(sample_.stack); }

  sample sample_;
  tally tally_;
  detail::naming* names_ = nullptr;
};

inline detail::naming& detail::naming_of(const sample_view& view) { return *view.names_; }
inline frame_id detail::leaf_of(const sample_view& view) { return view.leaf(); }
inline tally& detail::amount_in(sample_view& view) { return view.tally_; }

namespace detail {

/// Three intervals go without a sample in one recording of twenty.
inline double unseen_bytes(const catalog& of) {
  return 3 * static_cast<double>(of.counted(counter::heap_interval));
}

/// The sample with the count and weight of all that it stands for.
inline sample summed(const sample_view& taken) {
  sample whole = taken.raw();
  whole.count = taken.amount().samples;
  whole.weight = taken.amount().weight;
  return whole;
}

}  // namespace detail

}  // namespace opcore
