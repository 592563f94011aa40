#pragma once

#include <boost/container/static_vector.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/model/user_state.hpp>
#include <opcore/unwind/code_evidence.hpp>
#include <opcore/unwind/expression.hpp>
#include <opcore/unwind/followed_frames.hpp>

namespace opcore::detail {

/// Turns the registers of one frame into those of its caller. `Space` locates run-time addresses.
template <class Arch, class Space>
class frame_stepper {
 public:
  /// Nothing if there is a caller; otherwise why there is none.
  using outcome = std::optional<stack_end>;

  frame_stepper(rule_cache<Arch>& rules, code_evidence<Arch>& evidence,
                followed_frames<Arch>& followed, const Space& space, const user_state& user)
      : registers{Arch::registers_of(user)},
        memory{.copy = {sp().value_or(0), user.stack}},
        rules_{rules},
        evidence_{evidence},
        followed_{followed},
        space_{space} {}

  /// `interrupted` is true for a frame that may be anywhere in its function, not just at a call.
  outcome step(frame place, const frame_rule& rule, bool interrupted) {
    using kind = frame_rule::kind;
    return_slot.reset();
    if (std::exchange(lacks_frame_, false)) return leave_frameless(0);
    switch (rule.how) {
      case kind::table:
        if (rule.has_frame_record && !fp()) find_frame_record(place, rule);
        return pops_registers(rule) ? std::nullopt : by_table_or_code(place, rule, interrupted);
      case kind::outermost: return stack_end::complete;
      case kind::generated: return by_generated_code(place, interrupted);
      case kind::go: return by_go_frame(static_cast<std::uint64_t>(rule.cfa_offset), interrupted);
      case kind::go_switch: return by_go_switch(rule);
      case kind::signal_return: return by_signal_context();
      case kind::stub: return by_stub();
      case kind::undescribed: return by_undescribed_code(place, interrupted);
      default: return without_image(interrupted);
    }
  }

  /// The same, but a runtime is asked first about generated code. `guide` may be null.
  outcome step(frame place, const frame_rule& rule, bool interrupted, const walk_guide* guide) {
    if (guide == nullptr || rule.how != frame_rule::kind::generated)
      return step(place, rule, interrupted);
    const callee from{place, interrupted, registers, memory};
    const auto follow = [&] {
      auto found = followed_.find_caller(from, guess::tail_call, space_).found;
      // A runtime goes on by the stack pointer.
      if (found && !Arch::has_link_register && !found->registers.get(Arch::stack_pointer))
        found.reset();
      return found;
    };
    const auto guided = guide->step({guide->registers.size() - 1, place.image, interrupted,
                                     registers, memory, std::ref(follow)});
    if (!guided) return step(place, rule, interrupted);
    return_slot = guided->caller.return_slot;
    if (!guided->end) registers = guided->caller.registers;
    return guided->end;
  }

  [[nodiscard]] std::optional<std::uint64_t> sp() const {
    return registers.get(Arch::stack_pointer);
  }
  [[nodiscard]] std::optional<std::uint64_t> fp() const {
    return registers.get(Arch::frame_pointer);
  }
  [[nodiscard]] std::uint64_t pc() const {
    return Arch::code_address(registers.get(Arch::program_counter).value_or(0));
  }

  register_set registers;
  stack_memory memory;
  std::optional<std::uint64_t> return_slot;  ///< Where a rule found the return address.

 private:
  using word = std::uint64_t;
  using guess = followed_rule::guess;
  using callee = typename followed_frames<Arch>::callee;

  [[nodiscard]] std::optional<frame> caller_at(word return_address) const {
    return space_.locate(runtime_address{Arch::code_address(return_address) - 1});
  }

  outcome arrive(std::optional<word> return_address, std::optional<word> new_sp) {
    if (!return_address) return stack_end::beyond_copy;
    registers.set(Arch::program_counter, return_address);
    registers.set(Arch::stack_pointer, new_sp);
    return std::nullopt;
  }

  [[nodiscard]] std::optional<word> cfa_of(const frame_rule& rule) const {
    if (!rule.cfa_expression.empty())
      return expression::evaluate(rule.cfa_expression, registers, memory);
    if (const auto base = registers.get(rule.cfa_register))
      return *base + static_cast<word>(rule.cfa_offset);
    // On AArch64 a step by frame pointer leaves the stack pointer unknown.
    if (rule.has_frame_record && fp()) return *fp() - static_cast<word>(rule.frame_record_offset);
    return std::nullopt;
  }

  std::optional<word> recover(const frame_rule::saved_register& saved, word cfa,
                              const frame_rule& rule) {
    using kind = register_rule::kind;
    const word at = cfa + static_cast<word>(saved.rule.operand);
    switch (saved.rule.how) {
      case kind::saved_at_offset:
        if (saved.number == rule.return_column) return_slot = at;
        // In an epilogue the rules still name the slots of registers that have been popped.
        if (memory.copy.start - at - 1 < 256 && saved.number != Arch::program_counter)
          return registers.get(saved.number);
        return memory.read(at);
      case kind::is_offset: return at;
      case kind::in_register: return registers.get(static_cast<word>(saved.rule.operand));
      case kind::is_expression:
        return expression::evaluate(saved.rule.expression, registers, memory, cfa);
      case kind::saved_at_expression: {
        const auto slot = expression::evaluate(saved.rule.expression, registers, memory, cfa);
        // gcc's rule for a realigned frame still goes through rbp after rbp has been restored.
        if (slot && saved.number == Arch::frame_pointer && rule.cfa_expression.empty() &&
            *slot >= cfa)
          return fp();
        return slot ? memory.read(*slot) : std::nullopt;
      }
      default: return std::nullopt;
    }
  }

  /// The frame pointer of a thread that is read from outside is not known. A frame of fixed size
  /// still tells where its record is, and the call that the record returns to confirms it.
  void find_frame_record(frame place, const frame_rule& rule) {
    if constexpr (!Arch::has_link_register) {
      if (!sp() || !rule.cfa_expression.empty()) return;
      std::int64_t lowest_saved = -16;
      for (const auto& saved : rule.saved)
        if (saved.rule.how == register_rule::kind::saved_at_offset)
          lowest_saved = std::min(lowest_saved, saved.rule.operand);
      const word record =
          *sp() + evidence_.locals_size(place) - static_cast<word>(lowest_saved) - 16;
      const auto caller = caller_at(memory.read(record + 8).value_or(0));
      if (caller && evidence_.may_call(*caller, place)) registers.set(Arch::frame_pointer, record);
    }
  }

  /// The short way for an ordinary frame that lies inside the copy. False if nothing was done.
  bool pops_registers(const frame_rule& rule) {
    const auto base = registers.get(rule.cfa_register);
    if (rule.pushed.empty() || !base || !sp()) return false;
    const word cfa = *base + static_cast<word>(rule.cfa_offset);
    const word top = cfa - memory.copy.start;
    if (cfa <= *sp() || top > memory.copy.content.size()) return false;
    for (const auto& each : rule.pushed)
      if (8 * word{each.depth} > top) return false;
    const auto value_of = [&](frame_rule::pushed_register each) {
      return load<word>(memory.copy.content.data() + top - 8 * word{each.depth});
    };
    if (value_of(rule.pushed.front()) == 0) return false;
    for (const auto& each : rule.pushed) registers.set(each.number, value_of(each));
    return_slot = cfa - 8 * word{rule.pushed.front().depth};
    registers.set(Arch::program_counter, value_of(rule.pushed.front()));
    registers.set(Arch::stack_pointer, cfa);
    return true;
  }

  /// False if the instructions prove nothing. Otherwise `result` is the step's.
  bool follow_code(frame place, bool interrupted, guess boldest, outcome& result) {
    const auto followed =
        followed_.find_caller({place, interrupted, registers, memory}, boldest, space_);
    if (!followed.found && !followed.slot_beyond_copy) return false;
    return_slot = followed.found ? followed.found->return_slot : followed.slot_beyond_copy;
    result = followed.found ? outcome{} : stack_end::beyond_copy;
    if (followed.found) registers = followed.found->registers;
    lacks_frame_ = followed.found && followed.found->lacks_frame;
    return true;
  }

  /// Hand-written rules may read below the stack pointer, which is never copied, or be wrong.
  outcome by_table_or_code(frame place, const frame_rule& rule, bool interrupted) {
    outcome result = by_table(rule, interrupted);
    if (result == stack_end::no_rule) follow_code(place, interrupted, guess::none, result);
    return result;
  }

  /// A function that has not made its frame yet, or has none, would lose its caller by the frame
  /// pointer alone.
  outcome by_generated_code(frame place, bool interrupted) {
    if (interrupted && may_lack_record() && followed_.precedes_frame_stub(place))
      return leave_frameless(0);
    outcome result;
    if (follow_code(place, interrupted, interrupted ? guess::tail_call : guess::none, result))
      return result;
    if (interrupted && may_lack_record())
      return followed_.read_again(place) ? by_generated_code(place, true) : stack_end::no_rule;
    return is_record_of_described_code() ? stack_end::no_rule : by_frame_record();
  }

  /// Whether the top of the stack is as at a function's entry or exit: a return address, with at
  /// most the pushed frame pointer below it.
  [[nodiscard]] bool may_lack_record() const {
    if (Arch::has_link_register || !sp() || sp() == fp()) return false;
    return caller_at(frameless_return(memory.read(*sp()) == fp() ? 1 : 0).value_or(0)).has_value();
  }

  /// Code that made no frame record would be charged to its caller's caller.
  bool is_record_of_described_code() {
    const auto caller = caller_at(memory.read(fp().value_or(0) + 8).value_or(0));
    return caller && evidence_.calls_described(*caller);
  }

  outcome by_undescribed_code(frame place, bool interrupted) {
    if (!interrupted && followed_.starts_thread(place)) return stack_end::complete;
    // Code that keeps a frame pointer needs no guess, except where it may not have set it yet.
    const guess boldest = !evidence_.around(place).follows_frame_setup ? guess::switch_case
                          : interrupted                                ? guess::tail_call
                                                                       : guess::none;
    outcome result;
    return follow_code(place, interrupted, boldest, result) ? result
                                                            : by_evidence(place, interrupted);
  }

  outcome by_table(const frame_rule& rule, bool interrupted) {
    const auto cfa = cfa_of(rule);
    // The size of a frame with SVE vectors depends on a register that is not sampled.
    if (!cfa && Arch::has_link_register && !rule.cfa_expression.empty()) {
      if (!rule.return_is_in_register) return by_frame_record();
      if (interrupted) return arrive(registers.get(rule.return_column), std::nullopt);
    }
    // A leaf's rule fails where it reads below the stack pointer, which is never copied.
    if (!cfa)
      return rule.cfa_expression.empty() || interrupted ? stack_end::no_rule
                                                        : stack_end::beyond_copy;
    // Assembly may move the link register aside for a call, and use no stack at all.
    const bool has_moved_link = Arch::has_link_register && rule.return_is_in_register &&
                                rule.return_column != Arch::return_register &&
                                registers.get(rule.return_column) != pc();
    if (rule.return_is_in_register && !has_moved_link && !(interrupted && Arch::has_link_register))
      return stack_end::no_rule;
    // longjmp's CFA is its buffer, which may be anywhere.
    const bool is_jumping = interrupted && std::ranges::any_of(rule.saved, [](const auto& each) {
                              return each.number == Arch::stack_pointer;
                            });
    // Only a signal can lead to another stack. Otherwise callers are higher, which ends any loop.
    if (!rule.is_signal_frame && !is_jumping && sp() &&
        *cfa < *sp() + (interrupted || has_moved_link ? 0 : 1))
      return stack_end::bad_frame;
    boost::container::static_vector<std::optional<word>, cfi_columns> values;
    std::optional<word> return_address = registers.get(rule.return_column);
    std::optional<word> new_sp = cfa;
    for (const auto& saved : rule.saved) {
      values.push_back(recover(saved, *cfa, rule));
      if (saved.number == rule.return_column) return_address = values.back();
      if (saved.number == Arch::stack_pointer) new_sp = values.back();
    }
    if (!return_address) return stack_end::beyond_copy;
    if (*return_address == 0) return stack_end::complete;
    for (std::size_t i = 0; i < values.size(); ++i) registers.set(rule.saved[i].number, values[i]);
    return arrive(return_address, new_sp);
  }

  /// Also checks that the frame pointer is one: aligned, above us, and leading to a call.
  outcome by_frame_record(bool may_change_stack = false) {
    constexpr word largest_frame = word{8} << 20U;
    const word record = fp().value_or(0);
    const word above = record - sp().value_or(record);
    if (record == 0 || record % 8 != 0 || (above > largest_frame && !may_change_stack))
      return stack_end::no_rule;
    const auto return_address = memory.read(record + 8);
    const auto outer_record = memory.read(record);
    if (!return_address || !outer_record) return stack_end::beyond_copy;
    const auto caller = caller_at(*return_address);
    if (!caller || *outer_record == record || !is_return_point(*caller)) return stack_end::no_rule;
    registers.forget_all();
    registers.set(Arch::frame_pointer, outer_record);
    return arrive(return_address,
                  Arch::has_link_register ? std::nullopt : std::optional{record + 16});
  }

  /// Signal trampolines and Go's `goexit` are returned to, though they call nothing.
  bool is_return_point(frame caller) {
    const frame_rule& rule = rules_.rule_for(caller);
    return rule.is_signal_frame || rule.how == frame_rule::kind::outermost ||
           rule.how == frame_rule::kind::go || evidence_.call_at(caller).is_call;
  }

  /// For a function that has `pushed` words above its return address, and no frame record.
  [[nodiscard]] std::optional<word> frameless_return(word pushed) const {
    if (Arch::has_link_register) return registers.get(Arch::return_register);
    return sp() ? memory.read(*sp() + 8 * pushed) : std::nullopt;
  }

  outcome leave_frameless(word pushed) {
    return arrive(frameless_return(pushed),
                  Arch::has_link_register ? sp() : sp().value_or(0) + 8 * (pushed + 1));
  }

  outcome by_go_frame(word size, bool interrupted) {
    if (size == 0)
      return Arch::has_link_register && !interrupted ? stack_end::no_rule : leave_frameless(0);
    if (!sp() && !fp()) return stack_end::no_rule;
    if constexpr (Arch::has_link_register) {
      // Go keeps the link register at the stack pointer, and its frame record just below.
      const word bottom = sp().value_or(fp().value_or(0) + 8);
      return_slot = bottom;
      const auto return_address = memory.read(bottom);
      if (return_address)
        registers.set(Arch::frame_pointer, memory.read(bottom - 8).value_or(bottom + size - 8));
      return arrive(return_address, bottom + size);
    }
    const word slot = sp().value_or(0) + size;
    return_slot = slot;
    const auto return_address = memory.read(slot);
    if (return_address && (!interrupted || fp() == slot - 8))
      registers.set(Arch::frame_pointer, memory.read(slot - 8));
    return arrive(return_address, slot + 8);
  }

  /// The scheduler clears the frame pointer when it leaves a goroutine for the thread's own stack.
  outcome by_go_switch(const frame_rule& rule) {
    if (!rule.has_frame_record) return stack_end::beyond_copy;
    return fp() == 0 ? stack_end::complete : by_frame_record(true);
  }

  outcome by_signal_context() {
    if (!sp()) return stack_end::no_rule;
    Arch::restore_interrupted(registers, memory, *sp());
    return arrive(registers.get(Arch::program_counter), sp());
  }

  /// A lazy stub pushes up to two words, neither of them an address in code.
  outcome by_stub() {
    for (word pushed = 0; pushed <= 2; ++pushed)
      if (const auto caller = caller_at(frameless_return(pushed).value_or(0));
          caller && is_return_point(*caller))
        return leave_frameless(pushed);
    return stack_end::no_rule;
  }

  outcome by_evidence(frame place, bool interrupted) {
    const auto around = evidence_.around(place);
    if (interrupted) {
      const word pushed = around.return_slot.value_or(0);
      const auto caller = caller_at(frameless_return(pushed).value_or(0));
      if (caller && (around.return_slot ? is_return_point(*caller)
                                        : evidence_.calls_frameless(*caller, place)))
        return leave_frameless(pushed);
      // AArch64's vDSO has such leaves, and is called through pointers. A leaf may have moved the
      // stack pointer, so its caller goes on by the frame pointer.
      if (caller && around.keeps_link && !around.follows_frame_setup && is_return_point(*caller))
        return arrive(frameless_return(0), std::nullopt);
    }
    if (!around.follows_frame_setup || is_record_of_described_code()) return stack_end::no_rule;
    return by_frame_record();
  }

  /// AArch64's ABI keeps frame records everywhere but in leaves, so they need no file to be
  /// trusted.
  outcome without_image(bool interrupted) {
    if (!Arch::has_link_register) return stack_end::no_image;
    if (!interrupted && fp() && memory.read(*fp() + 8) == 0) return stack_end::complete;
    const outcome result = by_frame_record();
    return result == stack_end::no_rule ? stack_end::no_image : result;
  }

  rule_cache<Arch>& rules_;
  code_evidence<Arch>& evidence_;
  followed_frames<Arch>& followed_;
  const Space& space_;
  bool lacks_frame_ = false;  // As the last step has found.
};

}  // namespace opcore::detail
