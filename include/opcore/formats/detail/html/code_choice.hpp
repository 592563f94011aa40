#pragma once

#include <map>
#include <opcore/formats/detail/html/frame_tree.hpp>
#include <set>

// Chooses the functions whose code an HTML report carries. They are limited, to keep it small.
namespace opcore::detail {

/// The places in one function that stacks pass through.
struct visited_frames {
  std::set<frame_id> running;  ///< Samples were taken there.
  std::set<frame_id> calling;
};

using chosen_code = std::map<image_id, std::map<function_id, visited_frames>>;

class code_chooser {
 public:
  /// `has_code` tells whether a function's instructions can be read.
  code_chooser(const frame_tree& stacks, naming& names, std::function<bool(function_id)> has_code)
      : stacks_{stacks}, names_{names}, has_code_{std::move(has_code)} {}

  /// The functions with the most samples of their own, and then the costliest callers: first those
  /// in the user's own code. Call once.
  chosen_code choose() {
    std::map<function_id, std::uint64_t> self;
    std::map<function_id, std::uint64_t> inclusive;
    for (std::uint32_t node = 1; node < stacks_.size(); ++node)
      if (stacks_.is_end(node)) self[holder(node)] += stacks_.self(node).weight;
    stacks_.add_up_inclusive([&](std::uint32_t node) { return std::array{index(holder(node))}; },
                             [&](std::size_t function, const tally& sum) {
                               inclusive[function_id(function)] += sum.weight;
                             });

    budget for_running{.functions = 200, .bytes = 512U << 10U};
    for (const function_id each : heaviest_first(self, 0)) take(each, for_running);
    budget for_callers{.functions = 200, .bytes = 256U << 10U};
    for (const function_id each : heaviest_first(inclusive, frame_tree::whole_event / 1000))
      if (names_.own.is_own(each)) take(each, for_callers);
    for (const function_id each : heaviest_first(inclusive, frame_tree::whole_event / 100))
      take(each, for_callers);
    return frames_of_taken();
  }

 private:
  struct budget {
    std::size_t functions = 0;
    std::uint64_t bytes = 0;  ///< Of machine code.
  };

  function_id holder(std::uint32_t node) { return names_.frames.holder(stacks_.label(node)); }

  static std::vector<function_id> heaviest_first(const std::map<function_id, std::uint64_t>& sums,
                                                 std::uint64_t least) {
    std::vector<function_id> order;
    for (const auto& [function, sum] : sums)
      if (sum >= least) order.push_back(function);
    std::ranges::stable_sort(order, std::greater{}, [&](function_id id) { return sums.at(id); });
    return order;
  }

  void take(function_id function, budget& left) {
    const bool has_only_lines = names_[function].size == source_code::most_lines;
    const std::uint64_t size = has_only_lines ? 0 : names_[function].size;
    if (left.functions == 0 || size > left.bytes || taken_.contains(function)) return;
    if (!has_code_(function)) return;
    taken_.insert(function);
    left = {left.functions - 1, left.bytes - size};
  }

  chosen_code frames_of_taken() {
    chosen_code chosen;
    const auto note = [&](std::uint32_t node, std::set<frame_id> visited_frames::*role) {
      const frame_id frame = stacks_.label(node);
      if (taken_.contains(holder(node)))
        (chosen[names_.catalog[frame].image][holder(node)].*role).insert(frame);
    };
    for (std::uint32_t node = 1; node < stacks_.size(); ++node) {
      if (stacks_.is_end(node)) note(node, &visited_frames::running);
      if (const auto caller = stacks_.parent(node); caller != frame_tree::root)
        note(caller, &visited_frames::calling);
    }
    return chosen;
  }

  const frame_tree& stacks_;
  naming& names_;
  std::function<bool(function_id)> has_code_;
  std::set<function_id> taken_;
};

}  // namespace opcore::detail
