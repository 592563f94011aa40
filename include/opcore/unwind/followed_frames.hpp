#pragma once

#include <opcore/unwind/code_follower.hpp>
#include <opcore/unwind/rule_cache.hpp>
#include <opcore/unwind/walk_guide.hpp>

namespace opcore::detail {

/// What lets the unwinder go by the instructions. Without it, it has only tables and frame
/// pointers.
struct instruction_access {
  effect_decoder decode = nullptr;
  code_fetcher fetch_generated{};  ///< From the running process. May be empty.
};

/// Finds the caller of a frame that has no unwind rules, by following its instructions. A result
/// counts only if the return address comes after a call that can lead to the frame.
template <class Arch>
class followed_frames {
 public:
  using guess = followed_rule::guess;

  using caller = caller_state;

  struct outcome {
    std::optional<caller> found{};
    /// Set if the code says for certain where the return address is, and that was not copied.
    std::optional<std::uint64_t> slot_beyond_copy{};
  };

  /// One frame of a sample.
  struct callee {
    frame place;
    bool interrupted;
    const register_set& registers;
    const stack_memory& memory;
  };

  followed_frames(const catalog& catalog, rule_cache<Arch>& rules, const instruction_access& access)
      : catalog_{catalog},
        rules_{rules},
        is_usable_{access.decode != nullptr},
        files_{access.decode, [this](frame at, std::size_t size) { return read_file(at, size); },
               [this](frame at) { return end_of_function(at); }},
        generated_{access.decode,
                   access.fetch_generated ? access.fetch_generated
                                          : [](frame, std::size_t) { return std::string{}; },
                   [](frame) { return std::optional<file_offset>{}; }} {}

  /// Call now and then: a compiler reuses the addresses of its code.
  void forget_generated_code() {
    generated_.forget();
    read_again_.clear();
  }

  /// For a place in generated code that gave no rule: it may have been written after its page was
  /// read. False if that was tried already.
  bool read_again(frame place) {
    if (!is_usable_ || !read_again_.try_emplace(place).second) return false;
    generated_.forget();
    return true;
  }

  /// `boldest` is the most that a path may assume.
  template <class Space>
  outcome find_caller(const callee& from, guess boldest, const Space& space) {
    using search = typename code_follower<Arch>::search;
    outcome result;
    if (!is_usable_) return result;
    for (const search extent : {search::first_rule, search::all_rules}) {
      const auto& rules = follower_for(from.place).rules_for(from.place, from.interrupted, extent);
      std::size_t confirmed = 0;
      for (const followed_rule& rule : rules) {
        if (rule.assumes > boldest) continue;
        if (auto found = apply(rule, from, space)) {
          result.found = std::move(found);
          ++confirmed;
        } else if (rule.assumes == guess::none && extent == search::first_rule) {
          result.slot_beyond_copy = slot_beyond_copy(rule, from);
        }
      }
      if (confirmed == 1) return {result.found};
      if (confirmed > 1) return {};
      if (rules.empty() || rules.front().assumes != guess::none || result.slot_beyond_copy) break;
    }
    return result;
  }

  bool precedes_frame_stub(frame place) {
    return is_usable_ && follower_for(place).precedes_frame_stub(place);
  }

  /// A C library without unwind rules, such as musl, calls `main` or a thread's function and then
  /// exits. That frame never returns, and only start-up code is above it.
  bool starts_thread(frame place) {
    return memoized(thread_starts_, place, [&] {
      if (!is_usable_ || files_.callee_of(place)) return false;
      const std::string_view own = name_at(place);
      const auto next = files_.next_callee(place);
      const std::string_view then = next ? name_at(*next) : "";
      return (own.empty() || own.starts_with("start") || own.find("libc_start") != own.npos) &&
             (then == "exit" || then.ends_with("pthread_exit") || then == "thrd_exit");
    });
  }

 private:
  code_follower<Arch>& follower_for(frame place) {
    return catalog_[place.image].kind == image_kind::anonymous ? generated_ : files_;
  }

  std::string read_file(frame start, std::size_t size) {
    binary* code = rules_.code_of(start);
    if (code == nullptr) return {};
    for (const GElf_Phdr& each : code->elf().segments()) {
      const std::uint64_t end = each.p_offset + each.p_filesz;
      if (each.p_type == PT_LOAD && (each.p_flags & PF_X) != 0 && start.offset.value < end &&
          start.offset.value + size > each.p_offset)
        return code->elf().read(start.offset,
                                std::min<std::uint64_t>(size, end - start.offset.value));
    }
    return {};
  }

  std::optional<elf_symbols::entry> function_at(frame place) {
    binary* code = rules_.code_of(place);
    const auto at = code != nullptr ? code->elf().to_address(place.offset) : std::nullopt;
    return at ? code->symbols().find_sized(*at) : std::nullopt;
  }

  std::string_view name_at(frame place) {
    const auto function = function_at(place);
    return function ? function->name : "";
  }

  std::optional<file_offset> end_of_function(frame place) {
    const auto function = function_at(place);
    const auto last =
        function ? rules_.code_of(place)->elf().to_offset(function->end - 1) : std::nullopt;
    return last ? std::optional{*last + 1} : std::nullopt;
  }

  static std::optional<std::uint64_t> slot_of(const followed_rule& rule, const callee& from) {
    if (rule.return_address.loads == 0) return std::nullopt;
    return rule.return_address.address().in(from.registers, from.memory);
  }

  static std::optional<std::uint64_t> slot_beyond_copy(const followed_rule& rule,
                                                       const callee& from) {
    constexpr std::uint64_t largest_frame = std::uint64_t{8} << 20U;
    const auto slot = slot_of(rule, from);
    const bool is_beyond =
        slot && !from.memory.read(*slot) && *slot - from.memory.copy.start < largest_frame;
    return is_beyond ? slot : std::nullopt;
  }

  template <class Space>
  std::optional<caller> apply(const followed_rule& rule, const callee& from, const Space& space) {
    const auto return_address = rule.return_address.in(from.registers, from.memory);
    const auto slot = slot_of(rule, from);
    const auto old_sp = from.registers.get(Arch::stack_pointer);
    auto new_sp = rule.stack_pointer.in(from.registers, from.memory);
    if (!new_sp && slot && !Arch::has_link_register) new_sp = *slot + 8;
    // Callers are higher on the stack, which ends any loop.
    const bool is_higher = old_sp && new_sp ? *new_sp >= *old_sp + (from.interrupted ? 0 : 1)
                                            : slot || from.interrupted;
    // A guess that ends lower may have taken a pushed register for the return address.
    const bool grows_stack = !is_higher && !Arch::has_link_register && from.interrupted &&
                             (slot || rule.assumes == guess::none);
    if (!return_address || (!is_higher && !grows_stack)) return std::nullopt;
    const auto place = space.locate(runtime_address{Arch::code_address(*return_address) - 1});
    if (!place || !may_call(*place, from.place)) return std::nullopt;
    caller found{.registers = {}, .return_slot = slot};
    for (const auto& [number, value] : rule.saved)
      found.registers.set(number, value.in(from.registers, from.memory));
    found.registers.set(Arch::stack_pointer, new_sp);
    found.registers.set(Arch::program_counter, return_address);
    if (grows_stack) undo_growth(found, rule, from);
    return found;
  }

  /// For code that returns with more on the stack. It has pushed arguments for a tail call, and the
  /// caller's stack pointer is then not known; or it is about to make its caller's frame.
  static void undo_growth(caller& found, const followed_rule& rule, const callee& from) {
    found.lacks_frame = std::ranges::any_of(rule.saved, [](const auto& each) {
      return each.first == Arch::frame_pointer && each.second.origin == Arch::stack_pointer &&
             each.second.loads == 0;
    });
    found.registers.set(Arch::stack_pointer, std::nullopt);
    if (const auto record = found.registers.get(Arch::frame_pointer); record && found.lacks_frame) {
      found.registers.set(Arch::stack_pointer, *record + 8);
      found.registers.set(Arch::frame_pointer, from.registers.get(Arch::frame_pointer));
    }
  }

  /// Signal trampolines and the starts of coroutines are returned to, though they call nothing.
  bool may_call(frame site, frame place) {
    if (rules_.rule_for(site).is_trampoline) return true;
    code_follower<Arch>& follower = follower_for(site);
    const auto call = follower.call_at(site);
    // Without its process, generated code cannot be checked.
    if (!call) return &follower == &generated_;
    if (!call->is_call) return false;
    const auto target = follower.callee_of(site);
    // Generated code is patched while it runs, so where a call led a moment ago is not known.
    return !target || &follower == &generated_ || follower.can_lead(*target, place);
  }

  const catalog& catalog_;
  rule_cache<Arch>& rules_;
  bool is_usable_;
  code_follower<Arch> files_;
  code_follower<Arch> generated_;
  boost::unordered_flat_map<frame, bool, frame_hash> thread_starts_;
  boost::unordered_flat_map<frame, bool, frame_hash> read_again_;
};

}  // namespace opcore::detail
