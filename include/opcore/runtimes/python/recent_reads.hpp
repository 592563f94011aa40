#pragma once

#include <boost/container_hash/hash.hpp>
#include <opcore/runtimes/python/stack_reader.hpp>

namespace opcore::detail::python {

/// For a sample whose frames could not be read in time, finds a read that agrees with the sample's
/// own pointers.
///
/// The eval function keeps the address of the running frame, and a pointer into its bytecode, in
/// registers or stack slots. Which ones differs by build and by call site, so each read notes where
/// its sample had them. Those pointers tell only the innermost frame. So its callers count only if
/// all recent reads with these pointers, and the same native callers, agree.
class recent_reads {
 public:
  struct match {
    python_stack frames;
    bool is_whole = false;
  };

  /// `eval` is the native frame of the innermost Python frame.
  void add(const native_stack& stack, std::size_t eval, const python_stack& read) {
    const python_frame& innermost = read.frames.front();
    if (!innermost.running || !innermost.position || eval == 0) return;
    if (size_ > most_frames) *this = {};
    std::vector<entry>& known = entries_[site_of(stack, eval)];
    bool is_new = true;
    for (entry& each : known) {
      if (!each.fits(stack, eval)) continue;
      const auto differs = std::ranges::mismatch(each.read.frames, read.frames, is_same_place).in1;
      is_new = is_new && differs == each.read.frames.begin();
      each.is_whole = each.is_whole && differs == each.read.frames.end() &&
                      each.read.frames.size() == read.frames.size();
      each.read.frames.erase(differs, each.read.frames.end());
      each.seen_at = stack.sampled.time;
      ++each.times;
    }
    if (!is_new) return;
    entry added{.seen_at = stack.sampled.time};
    bool has_position = false;
    for (std::size_t place = 0; place < places; ++place) {
      const std::uint64_t value = value_at(stack, eval, place);
      const bool is_position = value - innermost.instruction <= longest_instruction;
      if (is_position || value == innermost.address) added.pointers.emplace_back(place, value);
      has_position = has_position || is_position;
    }
    if (!has_position) return;
    if (known.size() == most_for_site)
      known.erase(std::ranges::min_element(known, {}, &entry::seen_at));
    added.read = read;
    size_ += read.frames.size();
    known.push_back(std::move(added));
  }

  [[nodiscard]] std::optional<match> find(const native_stack& stack, std::size_t eval) const {
    // Older code may have been freed.
    constexpr std::uint64_t longest_absence = 200'000'000;
    constexpr std::uint64_t enough_for_callers = 8;
    const auto* known = find_value(entries_, site_of(stack, eval));
    const entry* found = nullptr;
    for (const entry& each : known != nullptr ? std::span{*known} : std::span<const entry>{}) {
      if (!each.fits(stack, eval)) continue;
      if (each.read.frames.empty() || found != nullptr) return std::nullopt;
      found = &each;
    }
    if (found == nullptr || stack.sampled.time - found->seen_at > longest_absence)
      return std::nullopt;
    return match{found->read, found->is_whole && found->times >= enough_for_callers};
  }

 private:
  static constexpr std::size_t places = cfi_columns + 96;
  static constexpr std::size_t most_frames = 200'000;
  static constexpr std::size_t most_for_site = 16;
  static constexpr std::uint64_t longest_instruction = 24;

  struct entry {
    std::vector<std::pair<std::size_t, std::uint64_t>> pointers{};
    python_stack read{};  ///< The frames on which all reads agree.
    bool is_whole = true;
    std::uint64_t times = 1;
    std::uint64_t seen_at = 0;

    [[nodiscard]] bool fits(const native_stack& stack, std::size_t eval) const {
      return std::ranges::all_of(pointers, [&](const auto& each) {
        return value_at(stack, eval, each.first) == each.second;
      });
    }
  };

  static bool is_same_place(const python_frame& a, const python_frame& b) {
    return a.running == b.running && a.position == b.position;
  }

  static std::uint64_t sp_of(const native_stack& stack, std::size_t depth) {
    return depth < stack.registers.size()
               ? stack.registers[depth].get(host_machine::stack_pointer).value_or(0)
               : 0;
  }

  /// A register of the frame, or one of its stack slots; 0 if it is not known.
  static std::uint64_t value_at(const native_stack& stack, std::size_t eval, std::size_t place) {
    if (place < cfi_columns) return stack.registers[eval].get(place).value_or(0);
    const std::uint64_t slot = sp_of(stack, eval) + 8 * (place - cfi_columns);
    const stack_slice copy{sp_of(stack, 0), stack.sampled.stack};
    return slot < sp_of(stack, eval + 1) ? copy.read(slot).value_or(0) : 0;
  }

  static std::size_t site_of(const native_stack& stack, std::size_t eval) {
    std::size_t hash = sp_of(stack, eval);
    for (std::size_t i = eval; i < stack.frames.size(); ++i)
      boost::hash_combine(hash, stack.frames[i].offset.value);
    return hash;
  }

  boost::unordered_flat_map<std::size_t, std::vector<entry>> entries_;
  std::size_t size_ = 0;
};

}  // namespace opcore::detail::python
