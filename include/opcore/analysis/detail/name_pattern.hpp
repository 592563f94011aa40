#pragma once

#include <opcore/analysis/detail/naming.hpp>
#include <opcore/base/pattern.hpp>

namespace opcore::detail {

/// A function's name or a shell glob. Each function and each stack is tested against it only once.
class name_pattern {
 public:
  name_pattern(naming& names, const std::string& text)
      : names_{names}, text_{text}, known_{names.patterns[text]} {}

  /// Whether a pattern may have what tells short names with one stem apart.
  static bool has_details(std::string_view text) {
    return contains_any(text, {"<", "(", "[", "#", "'", " "});
  }

  /// By any of the function's names: mangled, whole or short.
  bool matches(function_id id) {
    if (index(id) >= known_.functions.size()) known_.functions.resize(names_.functions.size());
    std::uint8_t& verdict = known_.functions[index(id)];
    if (verdict != 0) return verdict == yes;
    const auto is_meant = [&](const std::pair<text_id, text_id>& name) {
      return text_ == names_[name.first] || spells(names_[name.second]);
    };
    const function& tested = names_[id];
    const bool is_match = is_meant({tested.linkage_name, tested.name}) ||
                          std::ranges::any_of(tested.aliases, is_meant) || is_short_for(id);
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

  bool is_a_name() {
    if (!known_.is_a_name) known_.is_a_name = names_.shown.is_name(text_);
    return *known_.is_a_name;
  }

  /// In the very name of a function, `*` is a pointer and no wildcard.
  bool covers(const std::string& glob, const std::string& name) {
    return text_ == name || (detail::matches(glob, name) && !(has_details(text_) && is_a_name()));
  }

  /// Whether it is `name` as shown, or without its parameters, its place or the anonymous namespace
  /// that it starts with.
  bool spells(const std::string& name) {
    constexpr std::string_view unnamed = "(anonymous namespace)::";
    const auto fits = [&](const std::string& shown) {
      return covers(text_, shown) ||
             (!text_.empty() && shown.starts_with(text_) &&
              (shown[text_.size()] == '(' || shown.compare(text_.size(), 4, " at ") == 0));
    };
    return fits(name) || (name.starts_with(unnamed) && fits(name.substr(unnamed.size())));
  }

  /// The name without its arguments, from its stem or any part before it; or as it is shown.
  bool is_short_for(function_id id) {
    const std::string& whole = names_.functions.name(id);
    const name_parts name{whole};
    for (std::size_t first = 0; first <= name.stem_start(); ++first)
      if (covers(text_, name.path_from(first))) return true;
    if (!has_details(text_)) return false;
    // A row that is too long for a terminal has `..` in place of some of its name.
    std::string glob = text_;
    if (glob.find("(.., ") == std::string::npos) replace_all(glob, "..", "*");
    if (covers(glob, names_.shown.of(id))) return true;
    // A report with other functions may have needed other details.
    return name_details{text_}.abbreviates(name_details{whole}) && !is_a_name();
  }

  naming& names_;
  const std::string& text_;
  pattern_matches& known_;
};

}  // namespace opcore::detail
