#pragma once

#include <opcore/reports/annotation.hpp>
#include <set>

namespace opcore::detail {

/// Draws the jumps within a listing, in a margin beside its instructions. Short jumps get the
/// inner lanes. One that finds no free lane is not drawn.
class jump_arrows {
 public:
  jump_arrows() = default;

  explicit jump_arrows(const code_listing& code) {
    std::vector<jump> jumps;
    for (std::size_t i = 0; i < code.instructions.size(); ++i)
      if (const auto to = code.landing_of(i); to && *to != i) jumps.push_back({i, *to});
    std::ranges::stable_sort(jumps, {}, [](const jump& each) { return each.low() - each.high(); });
    for (const jump& each : jumps) place(each, code.instructions.size());
  }

  /// The margin of an instruction.
  [[nodiscard]] std::string beside(std::size_t position) const {
    std::string margin;
    bool is_turning = false;
    for (const std::string& lane : lanes_) {
      const char mark = lane[position];
      margin += mark == ' ' && is_turning ? '-' : mark;
      is_turning = is_turning || mark == ',' || mark == '`';
    }
    if (!lanes_.empty()) margin += heads_.contains(position) ? '>' : is_turning ? '-' : ' ';
    return margin;
  }

  /// The margin of other lines that come just before an instruction.
  [[nodiscard]] std::string above(std::size_t position) const {
    std::string margin;
    for (const std::string& lane : lanes_)
      margin +=
          position < lane.size() && (lane[position] == '|' || lane[position] == '`') ? '|' : ' ';
    return lanes_.empty() ? margin : margin + ' ';
  }

 private:
  struct jump {
    std::size_t from;
    std::size_t to;

    [[nodiscard]] std::size_t high() const { return std::min(from, to); }
    [[nodiscard]] std::size_t low() const { return std::max(from, to); }
  };

  void place(const jump& added, std::size_t rows) {
    constexpr std::size_t most_lanes = 8;
    const auto is_free = [&](const std::string& lane) {
      return lane.find_first_not_of(' ', added.high()) > added.low();
    };
    const auto found = std::find_if(lanes_.rbegin(), lanes_.rend(), is_free);
    if (found == lanes_.rend() && lanes_.size() == most_lanes) return;
    std::string& lane =
        found != lanes_.rend() ? *found : *lanes_.emplace(lanes_.begin(), rows, ' ');
    const std::size_t length = added.low() - added.high() + 1;
    lane.replace(added.high(), length, ',' + std::string(length - 2, '|') + '`');
    heads_.insert(added.to);
  }

  std::vector<std::string> lanes_;  // Outermost first; a character for each instruction.
  std::set<std::size_t> heads_;
};

}  // namespace opcore::detail
