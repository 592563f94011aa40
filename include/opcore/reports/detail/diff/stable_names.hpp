#pragma once

#include <opcore/analysis/detail/names/syntax.hpp>
#include <opcore/base/text.hpp>
#include <opcore/base/v8_name.hpp>
#include <opcore/model/event.hpp>

// Names without the parts that differ between builds, runs and recorders.
namespace opcore::detail {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

/// Replaces each `before`, `fewest` or more of `letters`, and `after` by `kept`.
inline void replace_runs(std::string& name, std::string_view before, std::string_view letters,
                         std::size_t fewest, std::string_view after, std::string_view kept = "") {
  for (std::size_t at = 0; (at = name.find(before, at)) != std::string::npos;) {
    const std::size_t start = at + before.size();
    const std::size_t end = std::min(name.find_first_not_of(letters, start), name.size());
    if (end - start >= fewest && name.compare(end, after.size(), after) == 0) {
      name.replace(at, end + after.size() - at, kept);
      at += kept.size();
    } else {
      ++at;
    }
  }
}

/// The name by which a function is matched between runs.
inline std::string stable_name(std::string name) {
  constexpr std::size_t rust_hash = 16;
  // An inlined lambda's name ends in its place, which any edit above it moves.
  if (const std::size_t at = name.rfind(" at "), number = name.find_last_not_of("0123456789");
      at != std::string::npos && number > at && number + 1 < name.size() && name[number] == ':')
    name.erase(at);
  for (std::size_t at = 0;
       name.ends_with(']') && (at = name.rfind(" [clone .")) != std::string::npos;)
    name.erase(at);
  name = std::string{without_clone_suffixes(name)};
  replace_runs(name, "::h", hex_digits, rust_hash, "");
  replace_runs(name, "17h", hex_digits, rust_hash, "E", "E");            // The same, still mangled.
  replace_runs(name, "[", hex_digits, rust_hash / 2, "]::", "::");       // Rust's crates.
  replace_runs(name, "$$Lambda$", decimal_digits, 1, "/", "$$Lambda/");  // Java's lambdas.
  replace_runs(name, "$$Lambda/", "x0123456789abcdef", 1, "", "$$Lambda");
  if (const auto parts = v8::code_name::parse(name))
    return std::string{parts->kind} + ":" + std::string{parts->function};
  return name;
}

/// What an event measures. Events that differ only in spelling or in perf's modifiers are alike.
inline std::string measure_of(const event& of) {
  std::string name = of.name;
  if (const auto colon = name.rfind(':');
      colon != std::string::npos &&
      name.find_first_not_of("ukhpPGH", colon + 1) == std::string::npos)
    name.erase(colon);
  if (name == "task-clock") name = "cpu-clock";
  if (name == "cpu-cycles") name = "cycles";
  if (name == "faults") name = "page-faults";
  return of.unit_mask == 0 ? name : name + ":" + std::to_string(of.unit_mask);
}

}  // namespace opcore::detail
