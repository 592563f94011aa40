#pragma once

#include <opcore/object/address_range.hpp>
#include <opcore/unwind/frame_rule.hpp>
#include <opcore/unwind/return_search.hpp>

namespace opcore::detail {

/// Works out unwind rules from the instructions themselves, and keeps them. It also knows which
/// code a call can lead to, which is how such a rule's result is checked.
template <class Arch>
class code_follower {
 public:
  /// Gives the end of the function that holds a place, if that is known.
  using end_finder = std::function<std::optional<file_offset>(frame)>;

  enum class search : std::uint8_t {
    first_rule,
    all_rules,  ///< For a place with several layouts, where the first rule has led nowhere.
  };

  code_follower(effect_decoder decode, code_fetcher fetch, end_finder find_end)
      : code_{Arch::machine, decode, std::move(fetch)}, find_end_{std::move(find_end)} {}

  /// `place` is the instruction that was `interrupted`, or else one byte before a return address.
  /// The result lasts until the next call.
  const std::vector<followed_rule>& rules_for(frame place, bool interrupted, search extent) {
    auto& known = rules_.at(2 * index(extent) + (interrupted ? 1 : 0));
    if (const auto found = known.find(place); found != known.end()) return found->second;
    if (code_.size() > most_instructions) code_.clear();
    typename return_search<Arch>::bounds limits;
    if (extent == search::all_rules) limits = {.most_rules = 24, .most_steps = 60'000};
    limits.function_end = find_end_(place).value_or(limits.function_end);
    return_search<Arch> paths{code_, [this](frame callee) { return returns(callee); }, limits};
    auto found = interrupted ? paths.from(place)
                             : paths.behind_call({place.image, place.offset + 1}, callee_of(place));
    return known[place] = std::move(found);
  }

  /// Nothing if the code before that return address cannot be read.
  std::optional<call_site> call_at(frame caller) {
    const std::string before =
        code_.bytes_at({caller.image, caller.offset + 1 - Arch::longest_call}, Arch::longest_call);
    if (before.size() < Arch::longest_call) return std::nullopt;
    return Arch::call_before(before);
  }

  /// Whether a call that is about to be made will make the frame of the function at `place`.
  bool precedes_frame_stub(frame place) {
    if constexpr (Arch::has_link_register) {
      return false;
    } else {
      const std::size_t offset = place.offset.value % 16;
      return Arch::precedes_frame_stub(code_.bytes_at({place.image, place.offset - offset}, 16),
                                       offset);
    }
  }

  /// The target of the direct call that ends at `caller`.
  std::optional<frame> callee_of(frame caller) {
    const auto distance = call_at(caller).value_or(call_site{}).distance;
    if (!distance) return std::nullopt;
    const frame target{caller.image, caller.offset + 1 + static_cast<std::uint64_t>(*distance)};
    // An indirect call can look like the end of a direct one, whose target is then anywhere.
    return code_.at(target) ? std::optional{target} : std::nullopt;
  }

  /// The target of the first call behind the one at `caller`, if it comes at once.
  std::optional<frame> next_callee(frame caller) {
    frame at{caller.image, caller.offset + 1};
    for (int i = 0; i < 4; ++i) {
      const auto effect = code_.at(at);
      if (!effect) break;
      at.offset = at.offset + effect->size;
      if (effect->flow == control::call) return callee_of({at.image, at.offset - 1});
      if (effect->flow != control::next) break;
    }
    return std::nullopt;
  }

  /// Whether the function at `entry` may run on to `place`, with jumps and without calls.
  bool can_lead(frame entry, frame place) {
    const reach& reached = memoized(reaches_, entry, [&] { return explore(entry); });
    return reached.is_open ||
           (entry.image == place.image &&
            covering(reached.blocks, elf_address{place.offset.value}) != nullptr);
  }

  /// For code that may have changed.
  void forget() {
    code_.clear();
    for (auto& each : rules_) each.clear();
    reaches_.clear();
    returns_.clear();
  }

 private:
  using control = instruction_effect::control;
  static constexpr std::size_t most_instructions = 400'000;

  struct reach {
    std::vector<address_range> blocks;  ///< Of offsets.
    bool is_open = false;               ///< It has a jump that may lead anywhere.
  };

  returning returns(frame entry) {
    constexpr std::size_t deepest = 4;
    if (const auto known = returns_.find(entry); known != returns_.end()) return known->second;
    if (depth_ == deepest) return returning::unknown;
    returns_[entry] = returning::unknown;
    if (is_stub(entry)) return returning::unknown;
    ++depth_;
    return_search<Arch> paths{
        code_, [this](frame callee) { return returns(callee); }, {.most_steps = 3000}};
    const auto found = paths.from(entry);
    --depth_;
    if (found.empty())
      return returns_[entry] = paths.has_seen_all() ? returning::never : returning::unknown;
    return returns_[entry] = found.front().assumes == followed_rule::guess::none
                                 ? returning::yes
                                 : returning::unknown;
  }

  /// Its target may be a function that never returns. A stub may start with a marker, and on
  /// AArch64 with the loading of that target.
  bool is_stub(frame entry) {
    for (int i = 0; i < (Arch::has_link_register ? 5 : 2); ++i) {
      const auto effect = code_.at(entry);
      if (!effect || effect->flow != control::next)
        return effect && effect->flow == control::tail_call;
      entry.offset = entry.offset + effect->size;
    }
    return false;
  }

  reach explore(frame entry) {
    constexpr std::size_t most_steps = 50'000;
    reach found;
    boost::unordered_flat_set<std::uint64_t> seen;
    for (std::vector<file_offset> waiting{entry.offset}; !waiting.empty() && !found.is_open;) {
      const file_offset start = waiting.back();
      waiting.pop_back();
      file_offset at = start;
      while (seen.insert(at.value).second) {
        const auto effect = code_.at({entry.image, at});
        const control flow = effect ? effect->flow : control::trap;
        const bool jumps = flow == control::branch || flow == control::jump;
        if (jumps && effect->distance)
          waiting.push_back(at + static_cast<std::uint64_t>(*effect->distance));
        found.is_open =
            flow == control::tail_call || (jumps && !effect->distance) || seen.size() > most_steps;
        at = at + (effect ? effect->size : 1);
        if (found.is_open ||
            (flow != control::next && flow != control::call && flow != control::branch))
          break;
      }
      if (at != start) found.blocks.push_back({{start.value}, {at.value}});
    }
    if (found.is_open) found.blocks = {};
    sort_by_start(found.blocks);
    return found;
  }

  instruction_cache code_;
  end_finder find_end_;
  std::array<boost::unordered_flat_map<frame, std::vector<followed_rule>, frame_hash>, 4> rules_;
  boost::unordered_flat_map<frame, reach, frame_hash> reaches_;
  boost::unordered_flat_map<frame, returning, frame_hash> returns_;
  std::size_t depth_ = 0;
};

}  // namespace opcore::detail
