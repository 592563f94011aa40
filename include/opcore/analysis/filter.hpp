#pragma once

#include <opcore/analysis/detail/key.hpp>

namespace opcore {
namespace detail {

/// `KEY=GLOB` or `KEY!=GLOB`. It remembers its verdicts, so it serves one source only.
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
    if (!suggestion(name, std::array{"stack"}).empty() && name != "state")
      throw error{"'" + std::string{name} + "' is not a key", "", "Did you mean 'stack'?"};
    key_ = key::parse(name);
  }

  /// Nothing for `stack`.
  [[nodiscard]] const std::optional<key>& tested() const { return key_; }

  bool operator()(const sample_view& taken) const {
    return (key_ ? key_matches(*key_, taken) : stack_matches(taken)) != is_negated_;
  }

 private:
  template <class Decide>
  bool remembered(std::uint64_t value, Decide decide) const {
    const auto [entry, is_new] = verdicts_.try_emplace(value, false);
    if (is_new) entry->second = decide();
    return entry->second;
  }

  bool function_matches(const resolver& names, function_id id) const {
    return remembered(index(id), [&] { return names_function(names, id, pattern_); });
  }

  bool stack_matches(const sample_view& taken) const {
    bool found = false;
    resolver& names = resolver_of(taken);
    names.for_each_function(taken.raw().stack, [&](function_id each) {
      return !(found = function_matches(names, each));
    });
    return found;
  }

  bool key_matches(const key& asked, const sample_view& taken) const {
    using field = key::field;
    if (asked.what == field::symbol || asked.what == field::caller) {
      const auto function = asked.function_in(taken);
      return function ? function_matches(resolver_of(taken), *function) : matches(pattern_, "");
    }
    return remembered(asked.value(taken), [&] {
      // Tables show paths by their last part, so that is what people type.
      const bool is_path =
          asked.what == field::app || asked.what == field::image || asked.what == field::file;
      const std::string label = asked.label(taken);
      return matches(pattern_, label) ||
             (is_path && matches(pattern_, std::string{base_name(label)}));
    });
  }

  std::optional<key> key_;
  std::string pattern_;
  bool is_negated_ = false;
  mutable boost::unordered_flat_map<std::uint64_t, bool> verdicts_;
};

}  // namespace detail

/// A predicate on `sample_view`, written as for `opreport --where`. Make one for each range.
inline auto where(std::string_view condition) { return detail::condition{condition}; }

}  // namespace opcore
