#pragma once

#include <opcore/analysis/detail/names/name_parts.hpp>

namespace opcore::detail {

/// All that could tell a name from others with its stem, as a row of terms of which some are chosen
/// to be shown. Two such rows are in step up to their first difference.
class name_details {
 public:
  /// A term has a label at each level: `vector`, `vector const&` and `std::vector const&`.
  static constexpr std::size_t levels = 3;

  explicit name_details(std::string_view whole) : name_{whole}, first_shown_{name_.stem_start()} {
    const auto& parts = name_.parts;
    for (std::size_t i = first_shown_; i-- > 0;) add_word(role::scope, i, parts[i].name);
    add_end(role::scope, 0, no_parent);
    const std::string_view place = name_.place;
    const bool has_column = std::ranges::count(place, ':') > 1;
    add_word(role::place, 0, place.substr(0, has_column ? place.rfind(':') : place.size()));
    add_word(role::place, 0, place);
    for (std::size_t i = first_shown_; i < parts.size(); ++i) add_terms_of(i);
    add_word(role::qualifiers, 0, name_.qualifiers);
    for (std::size_t i = first_shown_; i-- > 0;) add_terms_of(i);
    add_word(role::clone, 0, name_.clone);
  }

  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  /// Empty beyond the last term.
  [[nodiscard]] std::string_view label(std::size_t i, std::size_t level) const {
    return i < size() ? std::string_view{terms_[i].labels.at(level)} : "";
  }

  /// Where the term ends a list that goes on in other names, the list's last entry is shown.
  void show(std::size_t i, std::size_t level) {
    if (i >= size()) return;
    term& chosen = terms_[i];
    chosen.level = level;
    if (chosen.is_end && chosen.previous != no_parent)
      terms_[chosen.previous].level = terms_[chosen.previous].level.value_or(0);
    // The parameters of a lambda and the arguments of a trait would make no sense alone.
    for (std::size_t at = chosen.parent; at != no_parent; at = terms_[at].parent)
      if (terms_[at].labels[0].starts_with("{lambda") ||
          (chosen.is == role::trait && terms_[at].parent == no_parent))
        terms_[at].level = terms_[at].level.value_or(0);
    const bool is_of_part = chosen.is < role::place && (chosen.is != role::scope || !chosen.is_end);
    if (is_of_part) first_shown_ = std::min(first_shown_, chosen.part);
  }

  [[nodiscard]] std::string text() const {
    std::string shown;
    for (std::size_t i = first_shown_; i < name_.parts.size(); ++i) {
      const name_parts::part& each = name_.parts[i];
      std::string name = list_text(role::home, i).value_or("");
      if (name.empty()) name = each.name;
      if (const auto arguments = list_text(role::arguments, i); arguments && !arguments->empty())
        name += each.has_square_brackets ? "[" + *arguments + "]" : "<" + *arguments + ">";
      if (const auto trait = list_text(role::trait, i); trait && !trait->empty())
        name = "<" + name.append(" as ").append(*trait).append(">");
      if (const auto parameters = parameter_text(i); parameters && each.parameters)
        name += "(" + *parameters + ")";
      shown.append(i == first_shown_ ? "" : each.separator).append(name);
    }
    for (const role each : {role::qualifiers, role::clone, role::place}) {
      std::string_view last;
      for (const term& other : terms_)
        if (other.is == each && other.level) last = other.labels[0];
      shown += last;
    }
    return shown + name_.suffix;
  }

  /// Whether this could be `whole`'s short name among some other functions. A whole name, which
  /// spells out namespaces in its brackets or has other parameters, stands only for itself.
  [[nodiscard]] bool abbreviates(const name_details& whole) const {
    if (!whole.name_.path_from(0).ends_with(name_.path_from(0)) ||
        whole.name_.stem() != name_.stem())
      return false;
    const std::size_t last = name_.parts.size() - 1;
    if (const auto& listed = name_.parts[last].parameters;
        listed && !listed->starts_with("..") &&
        all_parameters(last) != whole.all_parameters(whole.name_.parts.size() - 1))
      return false;
    auto next = whole.terms_.begin();
    return std::ranges::all_of(terms_, [&](const term& each) {
      if (each.is_end || each.labels[0].empty() || each.labels[0] == ".." ||
          each.is == role::scope || each.is == role::home)
        return true;
      next = std::find_if(next, whole.terms_.end(), [&](const term& other) {
        return other.is == each.is &&
               (other.labels[0] == each.labels[2] || other.labels[1] == each.labels[2]);
      });
      return next != whole.terms_.end();
    });
  }

 private:
  enum class role : std::uint8_t {
    scope,
    trait,
    arguments,
    parameters,
    home,
    place,
    qualifiers,
    clone
  };
  static constexpr std::size_t no_parent = ~std::size_t{0};

  struct term {
    role is{};
    std::size_t part = 0;
    std::array<std::string, levels> labels{};
    std::size_t parent = no_parent;  ///< The template of which it is an argument.
    bool is_end = false;
    std::size_t previous = no_parent;    ///< For an end, the last term of its list.
    std::optional<std::size_t> level{};  ///< Set if it is shown.
  };

  void add_word(role is, std::size_t part, std::string_view word) {
    terms_.push_back({is, part, {std::string{word}, std::string{word}, std::string{word}}});
  }

  void add_end(role is, std::size_t part, std::size_t parent, std::size_t previous = no_parent) {
    terms_.push_back({is, part, {",", ",", ","}, parent, true, previous});
  }

  void add_terms_of(std::size_t i) {
    const name_parts::part& each = name_.parts[i];
    add_list(role::trait, i, each.trait);
    add_list(role::arguments, i, each.arguments);
    add_list(role::parameters, i, each.parameters.value_or(""));
    terms_.push_back({role::home, i, {"", "", each.home}});
  }

  void add_list(role is, std::size_t part, std::string_view list, std::size_t parent = no_parent,
                int depth = 0) {
    constexpr int deepest = 12;
    std::size_t previous = no_parent;
    while (!list.empty() && depth < deepest) {
      const std::string_view type = list.substr(0, find_outside_groups(list, ","));
      list.remove_prefix(std::min(type.size() + 1, list.size()));
      std::vector<std::string_view> arguments;
      std::string bare = bare_type(type, arguments);
      if (bare.empty() && !arguments.empty()) bare = "tuple";
      std::string plain = unqualified(bare);
      std::string word = plain;
      for (const char* noise : {" const", " volatile", "const ", "&mut ", "&"})
        replace_all(word, noise, "");
      previous = size();
      terms_.push_back(
          {is, part, {std::string{trim(word)}, std::move(plain), std::move(bare)}, parent});
      add_list(is, part, join(arguments, ","), previous, depth + 1);
    }
    add_end(is, part, parent, previous);
  }

  /// The shown terms of a list, each within the nearest shown one that holds it. Nothing if the
  /// list has no shown term. With `all_outermost`, its own entries all count as shown.
  [[nodiscard]] std::optional<std::string> list_text(role is, std::size_t part,
                                                     bool all_outermost = false) const {
    std::optional<std::string> text;
    struct open_term {
      std::size_t position;
      std::string_view ending;  // As the `*` of a pointer, which follows the arguments.
      bool has_arguments = false;
    };
    std::vector<open_term> open;
    const auto close = [&] {
      text->append(open.back().has_arguments ? ">" : "").append(open.back().ending);
      open.pop_back();
    };
    for (std::size_t i = 0; i < size(); ++i) {
      const term& each = terms_[i];
      const bool is_shown = each.level || (all_outermost && each.parent == no_parent);
      if (each.is != is || each.part != part || !is_shown) continue;
      if (!text) text.emplace();
      if (each.is_end) continue;
      while (!open.empty() && !holds(open.back().position, i)) close();
      const bool is_first = !open.empty() && !std::exchange(open.back().has_arguments, true);
      const std::string_view label = each.labels.at(each.level.value_or(0));
      const std::size_t end =
          std::min({label.find_first_of("*&", 1), label.find(" const"), label.size()});
      text->append(is_first ? "<" : text->empty() ? "" : ", ").append(label.substr(0, end));
      open.push_back({i, label.substr(end)});
    }
    while (!open.empty()) close();
    return text;
  }

  [[nodiscard]] bool holds(std::size_t outer, std::size_t inner) const {
    while (inner != no_parent && inner != outer) inner = terms_[inner].parent;
    return inner == outer;
  }

  [[nodiscard]] std::vector<std::string_view> all_parameters(std::size_t part) const {
    std::vector<std::string_view> all;
    for (const term& each : terms_)
      if (each.is == role::parameters && each.part == part && each.parent == no_parent)
        all.emplace_back(each.labels[0]);
    return all;
  }

  /// A short list is given whole, since a part of one would read like another overload.
  [[nodiscard]] std::optional<std::string> parameter_text(std::size_t part) const {
    constexpr std::size_t longest = 32;
    const auto chosen = list_text(role::parameters, part);
    if (!chosen) return std::nullopt;
    auto whole = list_text(role::parameters, part, true);
    return whole->size() <= longest || whole == chosen ? whole : ".., " + *chosen;
  }

  name_parts name_;
  std::size_t first_shown_;
  std::vector<term> terms_;
};

}  // namespace opcore::detail
