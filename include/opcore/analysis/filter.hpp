#pragma once

#include <opcore/analysis/detail/key.hpp>

namespace opcore {

/// A predicate on `sample_view`, written as for `opreport --where`: `KEY=GLOB` or `KEY!=GLOB`.
///
///     auto hot = data.samples() | ranges::views::filter(where("comm=make*"));
class condition {
 public:
  explicit condition(std::string_view text) {
    const std::size_t sign = text.find('=');
    if (sign == std::string_view::npos || sign == 0)
      throw error{"'" + std::string{text} + "' is not a condition", "",
                  "Write KEY=GLOB or KEY!=GLOB, as in 'comm=make*'."};
    is_negated_ = text[sign - 1] == '!';
    pattern_ = text.substr(sign + 1);
    const std::string_view name = text.substr(0, is_negated_ ? sign - 1 : sign);
    if (name == "stack") return;
    if (!detail::suggestion(name, std::array{"stack"}).empty() && name != "state")
      throw error{"'" + std::string{name} + "' is not a key", "", "Did you mean 'stack'?"};
    key_ = detail::key::parse(name);
  }

  /// Nothing for `stack`.
  [[nodiscard]] const std::optional<detail::key>& tested() const { return key_; }

  [[nodiscard]] bool may_use_short_names() const {
    return (!key_ || key_->is_function()) && detail::name_pattern::has_details(pattern_);
  }

  bool operator()(const sample_view& taken) const {
    return (key_ ? key_matches(*key_, taken) : taken.stack_contains(pattern_)) != is_negated_;
  }

 private:
  [[nodiscard]] bool key_matches(const detail::key& asked, const sample_view& taken) const {
    using namespace detail;
    naming& names = naming_of(taken);
    if (asked.is_function()) {
      const auto function = asked.function_in(taken);
      return function ? name_pattern{names, pattern_}.matches(*function)
                      : matches(pattern_, asked.label(taken));
    }
    const auto [entry, is_new] =
        names.patterns[pattern_].labels.try_emplace({index(asked.what), asked.value(taken)});
    if (!is_new) return entry->second;
    // Tables show paths by their last parts, so that is what people type.
    const std::string label = asked.label(taken);
    const bool is_its_end = pattern_.find('/') != std::string::npos
                                ? matches("*/" + pattern_, label)
                                : matches(pattern_, std::string{base_name(label)});
    return entry->second = matches(pattern_, label) || (asked.is_path() && is_its_end);
  }

  std::optional<detail::key> key_;
  std::string pattern_;
  bool is_negated_ = false;
};

/// Reads a `condition`. Throws if `text` is not one.
inline condition where(std::string_view text) { return condition{text}; }

/// Chooses functions by name or glob, as `-i` and `-e` do. Exclusion wins.
struct function_filter {
  std::vector<std::string> included{};
  std::vector<std::string> excluded{};
  bool may_be_absent = false;  ///< Otherwise an included name that no function has is reported.

  [[nodiscard]] bool empty() const { return included.empty() && excluded.empty(); }

  [[nodiscard]] bool may_use_short_names() const {
    return std::ranges::any_of(included, detail::name_pattern::has_details) ||
           std::ranges::any_of(excluded, detail::name_pattern::has_details);
  }

  [[nodiscard]] bool keeps(detail::naming& names, detail::function_id id) const {
    const auto names_it = [&](const std::string& pattern) {
      return detail::name_pattern{names, pattern}.matches(id);
    };
    return (included.empty() || std::ranges::any_of(included, names_it)) &&
           std::ranges::none_of(excluded, names_it);
  }
};

/// All the filters of the tools as one predicate on `sample_view`.
struct sample_filter {
  std::vector<condition> conditions{};
  function_filter functions{};     ///< For the function that was running.
  bool only_applications = false;  ///< Leaves out libraries and the kernel.
  /// A further test, if it is set. `held` is the sample's image, or that of a stored arc's caller.
  std::function<bool(const sample_view& taken, const image& held)> accepts{};

  /// Makes a dataset keep apart what the conditions test.
  void add_needs(granularity& needs) const {
    for (const condition& each : conditions) {
      if (const auto& tested = each.tested()) tested->add_needs(needs);
      needs.stacks |= !each.tested();
    }
  }

  [[nodiscard]] bool may_use_short_names() const {
    return std::ranges::any_of(conditions, &condition::may_use_short_names) ||
           functions.may_use_short_names();
  }

  bool operator()(const sample_view& taken) const {
    detail::naming& names = detail::naming_of(taken);
    if (only_applications &&
        names.images.label(taken.image().id) != names.images.label(taken.task().app))
      return false;
    return passes(taken, taken.image()) &&
           (functions.empty() ||
            functions.keeps(names, names.frames.innermost(detail::leaf_of(taken))));
  }

  /// For one of `catalog::arcs`, which belongs to the image of its caller.
  [[nodiscard]] bool keeps_arc(const sample_view& arc) const {
    return passes(arc, arc.catalog().leaf_image(arc.catalog().caller(arc.raw().stack)));
  }

 private:
  [[nodiscard]] bool passes(const sample_view& taken, const image& held) const {
    return (!accepts || accepts(taken, held)) &&
           std::ranges::all_of(conditions, [&](const condition& each) { return each(taken); });
  }
};

}  // namespace opcore
