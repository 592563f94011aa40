#pragma once

#include <opcore/unwind/frame_stepper.hpp>
#include <opcore/unwind/go_stack_growth.hpp>
#include <opcore/unwind/precise_leaf.hpp>

namespace opcore::detail {

/// Lets a walk go on past the stack copy, and tells the caller what would let the next one do so.
struct stack_anchor {
  /// In: the stack from some return address up. The caller vouches that the slot of that address
  /// was not written between the reading and the sample. A frame that returns through the slot
  /// has then lived all that time, and so have the frames above it.
  stack_slice outer{};
  /// In: that slot, if `outer` is on another stack, as a goroutine's is during a call to C.
  std::optional<std::uint64_t> slot{};
  bool was_used = false;
  /// Out: the slot of a return address near the middle of the copy, or above a very large frame.
  std::optional<std::uint64_t> proposed{};
  /// Out: where the walk would go on from that slot, if that is on another stack.
  std::optional<std::uint64_t> proposed_elsewhere{};
  std::uint64_t latest = 0;  ///< The last slot that the walk has passed.
};

/// Finds the user-mode frames of samples from one architecture.
template <class Arch>
class stack_walker : boost::noncopyable {
 public:
  static constexpr std::size_t most_frames = 16384;

  stack_walker(const catalog& catalog, binary_opener open,
               const instruction_access& instructions = {})
      : catalog_{catalog},
        rules_{catalog, std::move(open)},
        followed_{catalog, rules_, instructions} {}

  /// Appends frames, innermost first, from the sampled registers and stack copy. `guide` may be
  /// null.
  template <class Space>
  stack_end walk(const user_state& user, const Space& space, std::vector<frame>& frames,
                 stack_anchor& anchor, walk_guide* guide = nullptr) {
    frame_stepper<Arch, Space> stepper{rules_, evidence_, followed_, space, user};
    if (user.precise_address) stepper.registers.set(Arch::program_counter, user.chain[0]);
    const std::size_t first = frames.size();
    bool interrupted = true;
    prefetch(user.stack);
    for (std::size_t depth = 0; depth < most_frames; ++depth) {
      const auto place = space.locate(runtime_address{stepper.pc() - (interrupted ? 0 : 1)});
      if (!place) return stack_end::bad_frame;
      const frame_rule& rule = depth == 0 ? rules_.rule_for(*place) : rules_.next_rule(*place);
      // A trampoline is entered at its first byte, so the byte before is another function's.
      append(frames, place->image, place->offset + (rule.is_trampoline && !interrupted ? 1 : 0));
      if (guide != nullptr) guide->registers.push_back(stepper.registers);
      const auto record = stepper.fp();
      auto end = stepper.step(*place, rule, interrupted, guide);
      // Any thread may run a goroutine, so its stack alone allows no proof.
      if (stepper.return_slot && rule.how != kind::go)
        propose_anchor(*stepper.return_slot, stepper.memory, anchor);
      const bool reaches_anchor =
          stepper.return_slot && pass_slot(*stepper.return_slot, stepper.memory, anchor);
      if (reaches_anchor && end == stack_end::beyond_copy)
        end = stepper.step(*place, rule, interrupted, guide);
      if (end) {
        if (*end == stack_end::complete && depth != 0)
          note_thread_start(frames.end()[-2], frames.back());
        if (*end != stack_end::beyond_copy) return *end;
        if (rule.role == go_role::grows_stack && stepper.sp())
          return growth_.finish(frames, first, *stepper.sp(), stepper.memory, space);
        if (rule.role == go_role::joins_c && rule.has_frame_record && !interrupted &&
            anchor.latest != 0) {
          anchor.proposed = anchor.latest;
          anchor.proposed_elsewhere = record;
        }
        const auto joint = record && keeps_record(*place, rule, guide)
                               ? position_in_chain(*record, user, stepper.memory.copy)
                               : 0;
        if (joint != 0) return follow_checked(user, joint, space, frames, guide);
        return user.stack.empty() ? stack_end::no_copy : *end;
      }
      interrupted = rule.is_signal_frame;
    }
    return stack_end::too_deep;
  }

  precise_leaf<Arch>& precise() { return precise_; }
  void forget_generated_code() { followed_.forget_generated_code(); }

  /// Appends the frames that the kernel found along frame pointers, for a sample that has such a
  /// chain and no copy.
  template <class Space>
  stack_end take_chain(const user_state& user, const Space& space, std::vector<frame>& frames) {
    const std::size_t first = frames.size();
    const auto leaf = space.locate(runtime_address{Arch::code_address(user.chain[0])});
    if (!leaf) return stack_end::bad_frame;
    append(frames, leaf->image, leaf->offset);
    add_leaf_caller(user, space, frames);
    frames.resize(frames.size() + user.chain.size() - 1);
    auto next = frames.end() - static_cast<long>(user.chain.size() - 1);
    for (const word_span callers = user.chain.from(1); next != frames.end(); ++next) {
      const std::uint64_t address = callers[callers.size() - (frames.end() - next)];
      const auto place = space.locate(runtime_address{Arch::code_address(address) - 1});
      if (!place) break;
      next->image = place->image;
      next->offset = place->offset;
    }
    frames.erase(next, frames.end());
    if (user.chain_at_limit) return stack_end::too_deep;
    const bool is_alone = frames.size() == first + 1;
    return may_start_thread(frames.back(), is_alone) ? stack_end::complete
                                                     : stack_end::broken_chain;
  }

 private:
  using kind = frame_rule::kind;
  using go_role = frame_rule::go_role;

  /// Another core has written the copy, and each step would wait for its own part of it.
  static void prefetch(bytes copy) {
    constexpr std::size_t usual_depth = 8192;
    for (std::size_t at = 0; at < std::min(copy.size(), usual_depth); at += 64)
      __builtin_prefetch(copy.data() + at);
  }

  /// Field by field: copying a whole frame that was just written stalls the processor.
  static void append(std::vector<frame>& frames, image_id image, file_offset offset) {
    frame& added = frames.emplace_back();
    added.image = image;
    added.offset = offset;
  }

  bool keeps_record(frame place, const frame_rule& rule, const walk_guide* guide) {
    if (rule.how == kind::generated && guide != nullptr && !guide->keeps_frame_pointers)
      return false;
    return rule.how == kind::undescribed ? evidence_.around(place).follows_frame_setup
                                         : rule.has_frame_record;
  }

  static void propose_anchor(std::uint64_t slot, const stack_memory& memory, stack_anchor& anchor) {
    const std::uint64_t half = memory.copy.content.size() / 2;
    const bool is_past_large_frame = slot - anchor.latest > half;
    if (slot - memory.copy.start <= half || is_past_large_frame) anchor.proposed = slot;
  }

  /// True if the walk has reached the anchor, and may now read the memory above it.
  static bool pass_slot(std::uint64_t slot, stack_memory& memory, stack_anchor& anchor) {
    anchor.latest = slot;
    const auto stored = anchor.outer.read(slot);
    const bool is_reached = anchor.slot ? slot == *anchor.slot
                                        : slot == anchor.outer.start && stored &&
                                              memory.copy.read(slot).value_or(*stored) == *stored;
    if (!is_reached) return false;
    memory.outer = anchor.outer;
    return anchor.was_used = true;
  }

  /// The kernel followed frame pointers from the same registers. Retracing its steps through the
  /// copy tells which of its entries came from `record`; 0 if none did.
  static std::size_t position_in_chain(std::uint64_t record, const user_state& user,
                                       const stack_slice& copy) {
    auto visited = Arch::registers_of(user).get(Arch::frame_pointer);
    for (std::size_t i = 1; visited && i < user.chain.size(); ++i, visited = copy.read(*visited))
      if (*visited == record) return i;
    return 0;
  }

  /// Takes the kernel's entries only as long as each comes from a function with a frame record.
  template <class Space>
  stack_end follow_checked(const user_state& user, std::size_t from, const Space& space,
                           std::vector<frame>& frames, const walk_guide* guide) {
    for (std::size_t i = from; i < user.chain.size(); ++i) {
      const auto place = space.locate(runtime_address{Arch::code_address(user.chain[i]) - 1});
      if (!place) break;
      frames.push_back(*place);
      const frame_rule& rule = rules_.rule_for(*place);
      const bool is_last = i + 1 == user.chain.size() && !user.chain_at_limit;
      if (rule.how == kind::outermost ||
          (rule.how == kind::go_switch && rule.has_frame_record && is_last))
        return stack_end::complete;
      if (keeps_record(*place, rule, guide)) continue;
      const frame* clone = find_value(clones_, *place);
      if (clone == nullptr) break;
      frames.push_back(*clone);
      return stack_end::complete;
    }
    return stack_end::beyond_copy;
  }

  /// The C library's `start_thread` keeps no frame record, but has only one caller.
  void note_thread_start(frame callee, frame outermost) {
    if (callee.image == outermost.image && !clones_.contains(callee) &&
        base_name(catalog_[callee.image].path).starts_with("libc.so") &&
        may_start_thread(callee, false))
      clones_.emplace(callee, outermost);
  }

  /// A leaf that has not saved its link register has no frame record, so the chain skips its
  /// caller.
  template <class Space>
  void add_leaf_caller(const user_state& user, const Space& space, std::vector<frame>& frames) {
    if (!Arch::has_link_register) return;
    const frame_rule& rule = rules_.rule_for(frames.back());
    const auto link = user.perf_register(Arch::return_register);
    if (!link || (!rule.return_is_in_register && rule.how != kind::stub)) return;
    if (const auto caller = space.locate(runtime_address{Arch::code_address(*link) - 1}))
      frames.push_back(*caller);
  }

  /// Chains end in the C library, whose start-up code has no frame pointers. Where there is no
  /// file to look at, nothing speaks against the chain.
  bool may_start_thread(frame last, bool is_alone) {
    const frame_rule& rule = rules_.rule_for(last);
    if (rule.how == kind::go_switch) return rule.has_frame_record;
    if (rule.how == kind::outermost || rule.how == kind::unavailable) return true;
    return !is_alone && memoized(thread_starts_, last, [&] { return is_start_up_code(last); });
  }

  bool is_start_up_code(frame place) {
    binary* code = rules_.code_of(place);
    if (code == nullptr) return false;
    const auto function =
        code->symbols().find_sized(code->elf().to_address(place.offset).value_or(elf_address{}));
    if (!function) return base_name(catalog_[place.image].path).starts_with("libc.so");
    const std::string_view name = function->name;
    return name == "start_thread" || name.find("libc_start") != std::string_view::npos;
  }

  const catalog& catalog_;
  rule_cache<Arch> rules_;
  code_evidence<Arch> evidence_{rules_};
  followed_frames<Arch> followed_;
  go_stack_growth<Arch> growth_{rules_, evidence_};
  precise_leaf<Arch> precise_{rules_, evidence_};
  boost::unordered_flat_map<frame, bool, frame_hash> thread_starts_;
  boost::unordered_flat_map<frame, frame, frame_hash> clones_;
};

}  // namespace opcore::detail
