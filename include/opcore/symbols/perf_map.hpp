#pragma once

#include <map>
#include <opcore/base/text.hpp>
#include <opcore/model/symbol.hpp>
#include <set>

namespace opcore::detail {

/// Calls `visit(start, end, name)` for the "START SIZE NAME" lines that a JIT compiler writes to
/// /tmp/perf-PID.map. Returns how many were not understood.
template <class Visit>
std::size_t for_each_map_line(std::string_view text, Visit visit) {
  std::size_t bad = 0;
  for_each_line(text, [&](std::string_view line) {
    const auto start = parse_number(take_word(line), 16);
    const auto size = parse_number(take_word(line), 16);
    if (!start || !size || trim(line).empty() || *start + *size < *start) {
      ++bad;
    } else if (*size != 0) {
      visit(*start, *start + *size, trim(line));
    }
  });
  return bad;
}

/// The names in a perf map. Its lines have no
/// times, so an address that was given two names is reported as ambiguous.
class perf_map {
 public:
  /// Takes whole lines. Returns how many were not understood.
  std::size_t add_lines(std::string_view text) {
    return for_each_map_line(text, [&](auto... line) { add(line...); });
  }

  /// Offsets are run-time addresses.
  [[nodiscard]] std::optional<symbol> find(file_offset at) const {
    auto found = pieces_.upper_bound(at.value);
    if (found == pieces_.begin() || (--found)->second.empty()) return std::nullopt;
    const std::uint64_t start = found->first;
    return symbol{label(found->second), file_offset{start}, std::next(found)->first - start,
                  elf_address{start}};
  }

 private:
  static constexpr std::size_t most_names = 4;

  /// The names of the range from its key to the next key.
  using piece = std::vector<const std::string*>;

  static std::string label(const piece& of) {
    if (of.size() == 1) return *of.front();
    std::vector<std::string_view> shown;
    for (const std::string* name : of) shown.emplace_back(*name);
    if (shown.size() == most_names) shown.back() = "...";
    return "[ambiguous: " + join(shown, " | ") + "]";
  }

  void split_at(std::uint64_t at) {
    const auto after = pieces_.upper_bound(at);
    const auto made = pieces_.try_emplace(
        after, at, after == pieces_.begin() ? piece{} : std::prev(after)->second);
    if (made->second.size() < most_names) with_room_.insert(at);
  }

  /// Only what the name does not cover yet is marked, and full pieces are passed over, so each
  /// piece is visited a few times at most.
  void add(std::uint64_t start, std::uint64_t end, std::string_view text) {
    auto& [name, covered] = *names_.try_emplace(std::string{text}).first;
    auto next = covered.upper_bound(start);
    if (next != covered.begin() && std::prev(next)->second >= start) --next;
    std::uint64_t from = start;
    for (; next != covered.end() && next->first <= end; next = covered.erase(next)) {
      mark(from, next->first, name);
      from = next->second;
      start = std::min(start, next->first);
    }
    mark(from, end, name);
    covered[start] = std::max(from, end);
  }

  void mark(std::uint64_t start, std::uint64_t end, const std::string& name) {
    if (start >= end) return;
    split_at(end);
    split_at(start);
    for (auto each = with_room_.lower_bound(start); each != with_room_.end() && *each < end;) {
      auto& names = pieces_[*each];
      names.push_back(&name);
      each = names.size() == most_names ? with_room_.erase(each) : std::next(each);
    }
  }

  // With their starts and ends.
  std::map<std::string, std::map<std::uint64_t, std::uint64_t>> names_;
  std::set<std::uint64_t> with_room_;
  std::map<std::uint64_t, piece> pieces_;
};

}  // namespace opcore::detail
