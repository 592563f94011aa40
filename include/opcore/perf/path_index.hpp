#pragma once

#include <bit>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// Interns whole stacks. Going down the catalog's trie waits for memory at every frame. Here each
/// stack is found by a hash of its whole path, which is known before any memory is read.
///
/// The hash has 96 bits and is not checked: among a hundred million stacks, the chance that any two
/// are confused is below one in 10^13.
class path_index {
 public:
  struct hash {
    std::uint64_t first = 0x243f6a8885a308d3U;
    std::uint64_t second = 0x13198a2e03707344U;

    /// Of the stack in which this one has called `leaf`.
    [[nodiscard]] hash with(frame leaf) const {
      const std::uint64_t place = frame_hash{}(leaf);
      const std::uint64_t a = (first ^ place) * 0xd6e8feb86659fd93U;
      const std::uint64_t b = (second + leaf.offset.value + a) * 0xc2b2ae3d27d4eb4fU;
      return {a ^ a >> 32U, std::rotl(b, 32)};
    }
  };

  struct path {
    std::vector<frame> frames;  ///< Innermost first.
    std::vector<hash> hashes;   ///< For each frame, of the stack that ends in it.
  };

  explicit path_index(catalog& catalog) : catalog_{catalog} {}

  /// Fills in the hashes, and starts to fetch what `intern` will most likely read.
  void prepare(path& wanted) const {
    constexpr std::size_t usual_new_frames = 3;
    const std::size_t depth = wanted.frames.size();
    if (wanted.hashes.size() < depth) wanted.hashes.resize(depth);
    hash outer;
    for (std::size_t i = depth; i-- != 0;) wanted.hashes[i] = outer = outer.with(wanted.frames[i]);
    for (std::size_t i = 0; i < std::min(depth, usual_new_frames); ++i)
      for (const std::size_t step : {0, 3})  // A search may run on into the next cache line.
        __builtin_prefetch(
            &slots_[((wanted.hashes[i].first >> shift_) + step) & (slots_.size() - 1)]);
  }

  stack_id intern(const path& prepared) {
    stack_id stack = stack_id::empty;
    std::size_t unknown = 0;
    while (unknown < prepared.frames.size() &&
           (stack = slot_for(prepared.hashes[unknown]).stack) == stack_id::empty)
      ++unknown;
    while (unknown-- != 0) stack = add(stack, prepared.frames[unknown], prepared.hashes[unknown]);
    return stack;
  }

  [[gnu::always_inline]] stack_id intern(frame only) {
    const hash wanted = hash{}.with(only);
    const stack_id found = slot_for(wanted).stack;
    return found != stack_id::empty ? found : add(stack_id::empty, only, wanted);
  }

 private:
  struct slot {
    std::uint64_t first = 0;
    std::uint32_t second = 0;
    stack_id stack = stack_id::empty;
  };

  /// The one that holds it, or the empty one where it belongs.
  [[gnu::always_inline]] slot& slot_for(hash wanted) {
    for (std::size_t at = wanted.first >> shift_;; at = (at + 1) & (slots_.size() - 1))
      if (slot& each = slots_[at]; (each.first == wanted.first &&
                                    each.second == static_cast<std::uint32_t>(wanted.second)) ||
                                   each.stack == stack_id::empty)
        return each;
  }

  /// The trie need be searched only below stacks to which others have added.
  [[gnu::noinline]] stack_id add(stack_id caller, frame leaf, hash whole) {
    stack_trie& trie = catalog_access::stacks(catalog_);
    if (seen_ != trie.size()) has_other_callees_.resize(trie.size());
    for (; seen_ < trie.size(); ++seen_)
      has_other_callees_[index(trie[stack_id(seen_)].caller)] = true;
    const bool may_exist =
        index(caller) < has_other_callees_.size() && has_other_callees_[index(caller)];
    const stack_id added =
        may_exist ? catalog_.add(caller, leaf) : trie.append(caller, catalog_.add(leaf));
    seen_ = trie.size();
    // While the table fits in a cache, collisions cost more than its size does.
    if (++used_ > (slots_.size() <= 16384 ? slots_.size() / 3 : slots_.size() / 4 * 3)) grow();
    slot_for(whole) = {whole.first, static_cast<std::uint32_t>(whole.second), added};
    return added;
  }

  void grow() {
    const auto old = std::exchange(slots_, large_vector<slot>(2 * slots_.size()));
    --shift_;
    for (const slot& each : old)
      if (each.stack != stack_id::empty) slot_for({each.first, each.second}) = each;
  }

  catalog& catalog_;
  unsigned shift_ = 56;
  large_vector<slot> slots_ = large_vector<slot>(std::size_t{1} << (64 - shift_));
  std::size_t used_ = 0;
  std::size_t seen_ = 1;                 // Of the catalog's stacks.
  std::vector<bool> has_other_callees_;  // By stack.
};

}  // namespace opcore::detail
