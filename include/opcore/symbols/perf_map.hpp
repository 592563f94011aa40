#pragma once

#include <map>
#include <opcore/base/text.hpp>
#include <opcore/model/symbol.hpp>
#include <set>

namespace opcore::detail {

/// The "START SIZE NAME" lines that a JIT compiler writes to /tmp/perf-PID.map. They have no
/// times, so an address that was given two names is reported as ambiguous.
class perf_map {
 public:
  /// Takes whole lines. Returns how many were not understood.
  std::size_t add_lines(std::string_view text) {
    std::size_t bad = 0;
    for_each_line(text, [&](std::string_view line) {
      const auto start = parse_number(take_word(line), 16);
      const auto size = parse_number(take_word(line), 16);
      if (!start || !size || trim(line).empty() || *start + *size < *start) {
        ++bad;
      } else if (*size != 0) {
        add(*start, *start + *size, &*names_.emplace(trim(line)).first);
      }
    });
    return bad;
  }

  /// Offsets are run-time addresses.
  [[nodiscard]] std::optional<symbol> find(file_offset at) const {
    auto found = pieces_.upper_bound(at.value);
    if (found == pieces_.begin() || (--found)->second.names.empty()) return std::nullopt;
    const std::uint64_t start = found->first;
    return symbol{label(found->second), file_offset{start}, std::next(found)->first - start,
                  elf_address{start}};
  }

 private:
  static constexpr std::size_t most_names = 4;

  /// The range from its key to the next key.
  struct piece {
    std::vector<const std::string*> names;
  };

  static std::string label(const piece& of) {
    if (of.names.size() == 1) return *of.names.front();
    std::vector<std::string_view> shown;
    for (const std::string* name : of.names) shown.emplace_back(*name);
    if (shown.size() == most_names) shown.back() = "...";
    return "[ambiguous: " + join(shown, " | ") + "]";
  }

  auto split_at(std::uint64_t at) {
    const auto after = pieces_.upper_bound(at);
    return pieces_.try_emplace(after, at,
                               after == pieces_.begin() ? piece{} : std::prev(after)->second);
  }

  void add(std::uint64_t start, std::uint64_t end, const std::string* name) {
    const auto last = split_at(end);
    for (auto each = split_at(start); each != last; ++each) {
      auto& names = each->second.names;
      if (names.size() < most_names && std::ranges::find(names, name) == names.end())
        names.push_back(name);
    }
  }

  std::set<std::string, std::less<>> names_;
  std::map<std::uint64_t, piece> pieces_;
};

}  // namespace opcore::detail
