#pragma once

#include <opcore/analysis/detail/names/syntax.hpp>
#include <opcore/base/limits.hpp>

namespace opcore::detail {

/// A function's name, taken apart. Text that is no such name becomes one part.
class name_parts {
 public:
  /// A namespace, package, type or function on the way to the function.
  struct part {
    std::string_view separator{};  ///< Before it.
    std::string name{};
    std::string arguments{};  ///< Of a template, without their brackets.
    std::optional<std::string> parameters{};
    std::string trait{};  ///< That of Rust's `<Type as Trait>`.
    std::string home{};   ///< The same type with its modules.
    bool has_square_brackets = false;

    /// A lambda or closure, which means nothing without the function that it is in.
    [[nodiscard]] bool is_anonymous() const {
      const auto is_numbered = [&](std::string_view prefix) {
        return separator == "." && name.starts_with(prefix) && name.size() > prefix.size() &&
               is_digit(name[prefix.size()]);
      };
      return name.starts_with('{') || name.starts_with("$_") || name.starts_with('\'') ||
             name == "<locals>" || is_numbered("func") || is_numbered("gowrap") ||
             is_numbered("deferwrap");
    }
  };

  std::vector<part> parts;  ///< From the outermost. Never empty.
  std::string qualifiers;   ///< As in " const".
  std::string place;        ///< As in " at main.cpp:16:15".
  std::string clone;        ///< As in ".isra.0".
  std::string suffix;       ///< What is always shown, as "@plt" is.

  explicit name_parts(std::string_view whole) {
    std::string text{whole};
    if (text.size() <= limit::tidied_name_length && !text.starts_with('[') &&
        !text.starts_with('/') && text.find("+0x") == std::string::npos) {
      take_suffixes(text);
      if (split(text)) return;
    }
    *this = name_parts{part{.name = free_text(whole)}};
  }

  /// The first of the parts that every short name has: the function, and its type or namespace.
  [[nodiscard]] std::size_t stem_start() const {
    std::size_t first = parts.size();
    for (int named = 0; first > 0 && named < 2;) named += parts[--first].is_anonymous() ? 0 : 1;
    return first;
  }

  /// The names of the parts from `first` on.
  [[nodiscard]] std::string path_from(std::size_t first) const {
    std::string text = parts[first].name;
    for (std::size_t i = first + 1; i < parts.size(); ++i)
      text.append(parts[i].separator).append(parts[i].name);
    return text + suffix;
  }

  [[nodiscard]] std::string stem() const { return path_from(stem_start()); }

 private:
  explicit name_parts(part only) : parts{std::move(only)} {}

  /// Only what is surely too long goes: the folders of a script, and the details of folded
  /// functions.
  static std::string free_text(std::string_view whole) {
    constexpr std::string_view folded = "[folded: ";
    std::vector<std::string> words;
    if (whole.starts_with(folded) && whole.ends_with(']')) {
      std::string_view rest = whole.substr(folded.size(), whole.size() - folded.size() - 1);
      while (!rest.empty()) {
        const std::string_view name = rest.substr(0, rest.find(" | "));
        rest.remove_prefix(std::min(name.size() + 3, rest.size()));
        std::string stem = name.starts_with('[') ? std::string{name} : name_parts{name}.stem();
        if (std::ranges::count(words, stem) == 0) words.push_back(std::move(stem));
      }
      return std::string{folded} + join(words, " | ") + "]";
    }
    for (const std::string_view word : detail::split(whole, ' ')) {
      const bool is_path = !words.empty() && (word.starts_with('/') || word.starts_with("file:/"));
      words.emplace_back(is_path ? base_name(word) : word);
    }
    return join(words, " ");
  }

  void take_suffixes(std::string& text) {
    const auto take_from = [&](std::size_t at) {
      std::string taken = text.substr(std::min(at, text.size()));
      text.resize(text.size() - taken.size());
      return taken;
    };
    if (const std::size_t at = text.rfind(" at ");
        at != std::string::npos && is_digit(text.back()) && text.find(':', at) != std::string::npos)
      place = take_from(at);
    suffix = take_from(find_outside_groups(text, "@"));
    clone = take_from(text.find(" [clone ."));
    for (const char* noise : {" [clone ", "]"}) replace_all(clone, noise, "");
    clone.insert(0, take_from(without_clone_suffixes(text).size()));
    if (text.ends_with(".abi0")) clone = take_from(text.size() - 5);  // Go's assembly.
    if (const std::size_t at = text.find("/0x", text.find("$$Lambda")); at != std::string::npos)
      text.erase(at, text.find_first_not_of("0123456789abcdef", at + 3) - at);
    if (const std::size_t at = text.find("thunk to "); at < 20) {
      suffix += " [thunk]";
      text.erase(0, at + 9);
    }
    for (const char* noise : {"(anonymous namespace)::", "__cxx11::", "[abi:cxx11]"})
      replace_all(text, noise, "");
    replace_all(text, "::__1::", "::");
    replace_all(text, ";::", "::");  // A Java class, as the JVM spells it.
  }

  /// False for text that is not shaped like a name.
  bool split(std::string_view text) {
    if (std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) return false;
    bool has_return_type = false;
    parts.emplace_back();
    for (std::size_t at = 0; at < text.size();) {
      const std::string_view rest = text.substr(at);
      std::size_t length = operator_length(text, at);
      if (length != 0 && rest[0] == 'o') {
        length = add_operator(rest, length);
      } else if (opens_group(rest[0])) {
        length = group_end(rest, 0);
        if (length == std::string_view::npos) return false;
        add_group(rest.substr(0, length), rest.substr(length).starts_with("::"));
      } else if (rest[0] == ')' || rest[0] == ']' || rest[0] == '}') {
        return false;
      } else if ((length = separator_length(rest)) != 0) {
        parts.push_back({length == 2 ? "::" : rest[0] == '.' ? "." : "/"});
        qualifiers.clear();
      } else if ((length = qualifier_length(rest)) != 0) {
        qualifiers += rest.substr(0, length);
      } else if (length = 1; rest[0] == ' ') {
        has_return_type = true;
        parts.assign(1, {});
      } else {
        parts.back().name += rest[0];
      }
      at += length;
    }
    const auto has_parameters = [](const part& each) { return each.parameters.has_value(); };
    if (std::ranges::any_of(parts, &std::string::empty, &part::name) ||
        (has_return_type && std::ranges::none_of(parts, has_parameters)))
      return false;
    // A lambda is its call operator.
    if (parts.size() > 1 && parts.back().name == "operator()" && parts.end()[-2].is_anonymous()) {
      parts.end()[-2].arguments = parts.back().arguments;
      parts.end()[-2].parameters = parts.back().parameters;
      parts.pop_back();
    }
    return true;
  }

  /// A number stays with what it follows, as in Go's `init.0` and in `python3.11`.
  static std::size_t separator_length(std::string_view rest) {
    if (rest.starts_with("::")) return 2;
    return (rest[0] == '.' || rest[0] == '/') && rest.size() > 1 && !is_digit(rest[1]) ? 1 : 0;
  }

  [[nodiscard]] std::size_t qualifier_length(std::string_view rest) const {
    for (const std::string_view each : {" const", " volatile", " &&", " &"})
      if (parts.back().parameters && rest.starts_with(each)) return each.size();
    return 0;
  }

  /// Gives how much of `rest` it took.
  std::size_t add_operator(std::string_view rest, std::size_t length) {
    std::string& name = parts.back().name += rest.substr(0, length);
    if (rest.substr(length, 2) == " <") return length + 1;
    if (!rest.substr(length).starts_with(' ')) return length;
    const std::string_view type =
        rest.substr(length, find_outside_groups(rest.substr(length), "("));
    std::vector<std::string_view> ignored;
    name += " " + unqualified(bare_type(type, ignored));
    return length + type.size();
  }

  /// `is_scope` says whether `::` follows.
  void add_group(std::string_view group, bool is_scope) {
    const std::string_view inside = group.substr(1, group.size() - 2);
    // As Java's `String.<init>` and Python's `<module>`.
    if (group[0] == '<' && parts.back().name.empty() && parts.back().separator != "::" &&
        !is_scope) {
      parts.back().name = group;
      return;
    }
    // Rust puts the arguments of a function behind a separator.
    if (parts.size() > 1 && parts.back().name.empty() && group[0] == '<' &&
        !inside.starts_with("impl ") && !inside.starts_with("lambda("))
      parts.pop_back();
    part& last = parts.back();
    if (last.name.empty() && group[0] == '<') {
      add_type(inside);
    } else if (last.name.empty() && group[0] == '(') {
      // Go's `(*Type[int])`.
      last.name = std::string{group.substr(0, std::min(group.find('['), group.size() - 1))} + ")";
      last.home = group;
    } else if (last.name.empty() || group[0] == '{') {
      std::vector<std::string_view> ignored;
      last.name += bare_type(group, ignored);
    } else if (last.name.ends_with('!')) {  // D's templates.
      last.name.pop_back();
      last.arguments = inside;
    } else if (group[0] == '(') {
      last.parameters = inside;
    } else if (!inside.starts_with("abi:")) {
      last.arguments = inside;
      last.has_square_brackets = group[0] == '[';
    }
  }

  /// Rust's `<Type as Trait>` and `<impl Trait for Type>`, without the brackets.
  void add_type(std::string_view type) {
    part& last = parts.back();
    if (type.starts_with("lambda(")) {
      last.name = "{lambda}";
      return;
    }
    if (type.starts_with("impl ")) type.remove_prefix(5);
    if (const std::size_t at = find_outside_groups(type, " as "); at != std::string_view::npos) {
      last.trait = type.substr(at + 4);
      type = type.substr(0, at);
    } else if (const std::size_t end = find_outside_groups(type, " for ");
               end != std::string_view::npos) {
      last.trait = type.substr(0, end);
      type.remove_prefix(end + 5);
    }
    std::vector<std::string_view> arguments;
    last.home = bare_type(type.substr(0, find_outside_groups(type, " + ")), arguments);
    last.name = last.home.empty() ? "(..)" : unqualified(last.home);
    last.arguments = join(arguments, ", ");
  }
};

}  // namespace opcore::detail
