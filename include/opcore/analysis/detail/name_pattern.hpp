#pragma once

#include <opcore/analysis/detail/naming.hpp>
#include <opcore/base/pattern.hpp>

namespace opcore::detail {

/// A function's name or a shell glob. Each function and each stack is tested against it only once.
class name_pattern {
 public:
  name_pattern(naming& names, const std::string& text)
      : names_{names}, text_{text}, known_{names.patterns[text]} {}

  /// By any of the function's names, mangled or not.
  bool matches(function_id id) {
    if (index(id) >= known_.functions.size()) known_.functions.resize(names_.functions.size());
    std::uint8_t& verdict = known_.functions[index(id)];
    if (verdict != 0) return verdict == yes;
    const auto is_meant = [&](const std::pair<text_id, text_id>& name) {
      return text_ == names_[name.first] || spells(names_[name.second]);
    };
    const function& tested = names_[id];
    const bool is_match = is_meant({tested.linkage_name, tested.name}) ||
                          std::ranges::any_of(tested.aliases, is_meant);
    return (verdict = is_match ? yes : no) == yes;
  }

  bool is_on(stack_id stack) {
    const catalog& catalog = names_.catalog;
    names_.note_stack_walk();
    known_.stacks.resize(catalog.stack_count());
    known_.stacks[index(stack_id::empty)] = no;
    stack_id decisive = stack;
    while (known_.stacks[index(decisive)] == 0) {
      const auto functions = names_.frames.shown_functions(catalog.leaf(decisive));
      if (std::ranges::any_of(functions, [&](auto& each) { return matches(each.function); })) {
        known_.stacks[index(decisive)] = yes;
      } else {
        decisive = catalog.caller(decisive);
      }
    }
    for (; stack != decisive; stack = catalog.caller(stack))
      known_.stacks[index(stack)] = known_.stacks[index(decisive)];
    return known_.stacks[index(decisive)] == yes;
  }

 private:
  static constexpr std::uint8_t no = 1;
  static constexpr std::uint8_t yes = 2;

  /// Whether it is `name` as shown, or without its parameters, its place or the anonymous namespace
  /// that it starts with.
  [[nodiscard]] bool spells(const std::string& name) const {
    constexpr std::string_view unnamed = "(anonymous namespace)::";
    const auto fits = [&](const std::string& shown) {
      return detail::matches(text_, shown) ||
             (!text_.empty() && shown.starts_with(text_) &&
              (shown[text_.size()] == '(' || shown.compare(text_.size(), 4, " at ") == 0));
    };
    return fits(name) || (name.starts_with(unnamed) && fits(name.substr(unnamed.size())));
  }

  naming& names_;
  const std::string& text_;
  pattern_matches& known_;
};

}  // namespace opcore::detail
