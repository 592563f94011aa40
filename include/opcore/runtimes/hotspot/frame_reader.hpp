#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/core/noncopyable.hpp>
#include <opcore/base/text.hpp>
#include <opcore/runtimes/hotspot/compiled_frame.hpp>
#include <opcore/runtimes/hotspot/interpreter.hpp>
#include <opcore/runtimes/hotspot/scopes.hpp>
#include <range/v3/view/reverse.hpp>

namespace opcore::detail::hotspot {

/// Names and unwinds the frames of one running JVM. What changes fast is in the sample's stack
/// copy. The rest lives long enough to be read later.
class frame_reader : boost::noncopyable {
 public:
  struct result {
    boost::container::small_vector<frame, 4> frames{};  ///< Innermost first.
    guided_step step{};
  };

  /// Throws `malformed` if the JVM has not got far enough, or is not as its version should be.
  frame_reader(process_memory& memory, vm_structs vm)
      : memory_{memory},
        vm_{std::move(vm)},
        is_dense_{vm_.is_set(memory, "DebugNonSafepoints")},
        call_stub_return_{memory.word(vm_["StubRoutines::_call_stub_return_address"])} {
    if (call_stub_return_ == 0 || interpreter_.is_empty()) throw malformed{"it has not started"};
  }

  [[nodiscard]] bool covers(std::uint64_t pc) const { return cache_.covers(pc); }

  /// Call when `memory` has forgotten its pages.
  void begin_pass() { cache_.begin_pass(); }

  result read(const generated_frame& callee, std::uint64_t time, runtime_context& context) {
    time_ = time;
    const std::uint64_t pc = pc_of(callee.registers);
    if (interpreter_.contains(pc)) return read_interpreted(callee, context);
    const auto code = cache_.find(pc - (callee.interrupted ? 0 : 1), time);
    if (!code) return {{}, {.end = stack_end::runtime_frame}};
    return code->compiled ? read_compiled(callee, *code, context)
                          : read_stub(callee, *code, context);
  }

 private:
  using word = std::uint64_t;

  static word pc_of(const register_set& registers) {
    return host_machine::code_address(registers.get(host_machine::program_counter).value_or(0));
  }
  static word sp_of(const generated_frame& of) {
    return of.registers.get(host_machine::stack_pointer).value_or(0);
  }
  static word fp_of(const generated_frame& of) {
    return of.registers.get(host_machine::frame_pointer).value_or(0);
  }

  /// Java code is called only by generated code.
  bool is_return_point(word address) {
    address = host_machine::code_address(address);
    if (interpreter_.contains(address) || address == call_stub_return_) return true;
    const auto code = cache_.covers(address) ? cache_.find(address - 1, time_) : nullptr;
    if (!code) return false;
    if (std::ranges::count(code->deoptimization_handlers, address) != 0) return true;
    // A thread that stops at a poll seems to have called from there.
    if (std::ranges::binary_search(code->points, address - code->code_start, {},
                                   &blob::debug_point::offset))
      return true;
    return call_before(*code, address).is_call;
  }

  call_site call_before(const blob& code, word address) try {
    constexpr std::size_t length = host_machine::longest_call;
    if (const bytes known = code.code_at(address - length); known.size() >= length)
      return host_machine::call_before(known.substr(0, length));
    const auto before = memory_.get<std::array<char, length>>(address - length);
    return host_machine::call_before({before.data(), length});
  } catch (const malformed&) {
    return {};
  }

  static guided_step arrive(word pc, word sp, std::optional<word> fp,
                            std::optional<word> slot = {}) {
    guided_step made{.caller = {.return_slot = slot}};
    made.caller.registers.set(host_machine::program_counter, pc);
    made.caller.registers.set(host_machine::stack_pointer, sp);
    made.caller.registers.set(host_machine::frame_pointer, fp);
    return made;
  }

  static guided_step lost() { return {.end = stack_end::runtime_frame}; }

  /// Through the saved frame pointer and return address at `record`.
  guided_step by_record(const generated_frame& callee, word record, word caller_sp,
                        bool is_called_by_java = true) {
    constexpr word largest_frame = word{1} << 20U;
    if (record % 8 != 0 || record - sp_of(callee) > largest_frame || caller_sp <= sp_of(callee))
      return lost();
    const auto address = callee.memory.read(record + 8);
    if (!address) return {{.return_slot = record + 8}, stack_end::beyond_copy};
    if (is_called_by_java && !is_return_point(*address)) return lost();
    return arrive(*address, caller_sp, callee.memory.read(record), record + 8);
  }

  guided_step by_extent(const generated_frame& callee, frame_extent extent) {
    const word top = sp_of(callee) + extent.size;
    if (extent.has_record) return by_record(callee, top - 16, top);
    const auto address = host_machine::has_link_register
                             ? callee.registers.get(host_machine::return_register)
                             : callee.memory.read(top - 8);
    if (!address || !is_return_point(*address)) return lost();
    return arrive(*address, top, callee.registers.get(host_machine::frame_pointer));
  }

  result read_compiled(const generated_frame& callee, blob& code, runtime_context& context) {
    word pc = pc_of(callee.registers);
    // A method that must be deoptimized returns to a handler, and has put aside where it was.
    if (std::ranges::count(code.deoptimization_handlers, pc) != 0 && !callee.interrupted)
      pc = callee.memory.read(sp_of(callee) + code.original_pc_offset).value_or(0);
    const word place = pc - (callee.interrupted ? 0 : 1);
    result made;
    if (!code.contains(place))
      return {{context.sources.at_line(callee.image, {&code.compiled->function})}, lost()};
    const scope_chain& chain = memoized(code.chains, place, [&] {
      return scope_finder{code, methods_, vm_.version(), is_dense_, context.decode, time_}.at(
          pc, callee.interrupted);
    });
    // Whether a call is inlined changes while the program runs, so all are frames alike.
    for (const scope& each : chain | ranges::views::reverse) {
      const source_line line = each.running->line_at(each.index);
      made.frames.push_back(made.frames.empty() ? innermost(callee, code, line, context)
                                                : context.sources.at_line(callee.image, line));
    }
    made.step = by_extent(callee, memoized(code.extents, pc, [&] {
                            return compiled_frame{code, context.decode}.at(pc);
                          }));
    // The wrapper of a native method moves the stack pointer on its slow paths.
    if (made.step.end == stack_end::runtime_frame && code.name != "nmethod" && callee.interrupted)
      made.step = by_record(callee, fp_of(callee), fp_of(callee) + 16);
    return made;
  }

  result read_stub(const generated_frame& callee, blob& code, runtime_context& context) {
    const word pc = pc_of(callee.registers);
    if (pc == call_stub_return_)
      return {{context.sources.at_line(callee.image, {&call_stub_})},
              by_record(callee, fp_of(callee), fp_of(callee) + 16, false)};
    if (!code.stub) code.stub.emplace(code.name.empty() ? "stub" : code.name, "[java]");
    return {{innermost(callee, code, {&*code.stub}, context)}, leave_stub(callee, code)};
  }

  frame innermost(const generated_frame& callee, blob& code, source_line line,
                  runtime_context& context) {
    if (callee.depth != 0) return context.sources.at_line(callee.image, line);
    const compiled_code& placed = memoized(code.placed, line.function->key, [&] {
      return offsets_.place(*line.function, code.code_start, code.code_end - code.code_start);
    });
    return context.sources.in_code(callee.image, line, placed, pc_of(callee.registers));
  }

  guided_step leave_stub(const generated_frame& callee, const blob& code) {
    constexpr word pushed_by_call = host_machine::has_link_register ? 0 : 8;
    const word pc = pc_of(callee.registers);
    if (!callee.interrupted) {
      if (code.frame_size != 0) return by_extent(callee, {code.frame_size});
      // The frames of a virtual thread that are still on the heap are behind such an address.
      if (!call_before(code, pc).is_call) return lost();
      // Foreign code calls Java through an upcall stub.
      const guided_step by_pointer = by_record(callee, fp_of(callee), fp_of(callee) + 16,
                                               !to_lower(code.name).starts_with("upcall"));
      return by_pointer.end == stack_end::runtime_frame ? by_code(callee) : by_pointer;
    }
    const bool only_jumps = code.name == "vtable chunks" || code.name == "InlineCacheBuffer" ||
                            code.name == "MethodHandles adapters" ||
                            code.name == "I2C/C2I adapters";
    if (only_jumps) return by_extent(callee, {pushed_by_call, false});
    if (const guided_step followed = by_code(callee); !followed.end) return followed;
    const guided_step by_pointer = by_record(callee, fp_of(callee), fp_of(callee) + 16);
    return !by_pointer.end && may_have_called(pc_of(by_pointer.caller.registers), code) ? by_pointer
                                                                                        : lost();
  }

  guided_step by_code(const generated_frame& callee) {
    const auto followed = callee.follow_code();
    const word address = followed ? pc_of(followed->registers) : 0;
    return followed && (!cache_.covers(address) || is_return_point(address))
               ? guided_step{*followed}
               : lost();
  }

  /// The frame pointer may still be that of some outer frame, which another call has made.
  bool may_have_called(word address, const blob& stub) {
    const auto caller = cache_.find(address - 1, time_);
    const call_site call =
        caller && address != call_stub_return_ ? call_before(*caller, address) : call_site{};
    return call.is_call &&
           (!call.distance || stub.contains(address + static_cast<word>(*call.distance)));
  }

  result read_interpreted(const generated_frame& callee, runtime_context& context) {
    using stage = interpreter::stage;
    const word fp = fp_of(callee);
    const auto slot = [&](word below) { return callee.memory.read(fp - 8 * below); };
    const stage now =
        callee.interrupted ? interpreter_.stage_at(pc_of(callee.registers)) : stage::body;
    const bool is_above =
        fp >= sp_of(callee) + 8 * interpreter::fixed_words && fp - sp_of(callee) < word{1} << 20U;
    if (is_above && now == stage::body && !slot(0))
      return {{context.sources.at_line(callee.image, {&interpreter_name_})},
              {{.return_slot = fp + 8}, stack_end::beyond_copy}};
    const bool is_own = is_above && (now == stage::body || slot(interpreter::last_sp) == 0);
    const auto running =
        is_own ? methods_.find(slot(interpreter::method_slot).value_or(0), time_) : nullptr;
    if (!running) return between_frames(callee, now, context);
    word index =
        callee.registers.get(interpreter::bytecode_register).value_or(0) - running->bytecode;
    if (index >= running->bytecode_size)
      index = slot(interpreter::bytecode_slot).value_or(0) - running->bytecode;
    // A native method has no bytecodes.
    if (index >= running->bytecode_size && running->bytecode_size != 0)
      return between_frames(callee, now, context);
    return {
        {context.sources.at_line(callee.image, running->line_at(static_cast<std::int64_t>(index)))},
        by_record(callee, fp, slot(interpreter::sender_sp).value_or(0))};
  }

  /// The frame is being made or has been taken down, so its parts are in registers.
  result between_frames(const generated_frame& callee, interpreter::stage now,
                        runtime_context& context) {
    const bool is_entry = now == interpreter::stage::entry;
    const auto value = [&](std::size_t number) { return callee.registers.get(number).value_or(0); };
    const auto entered =
        is_entry ? methods_.find(value(interpreter::method_register), time_) : nullptr;
    result made{{context.sources.at_line(
                    callee.image, entered ? entered->line_at(0) : source_line{&interpreter_name_})},
                lost()};
    if (now == interpreter::stage::body) return made;
    const word sp = sp_of(callee);
    const word fp = fp_of(callee);
    constexpr std::size_t rax = 0;
    constexpr std::size_t rbx = 3;
    constexpr std::size_t r13 = 13;
    if (is_entry && fp - sp < 8 * interpreter::fixed_words) {
      made.step =
          by_record(callee, fp, fp == sp ? value(r13) : callee.memory.read(fp - 8).value_or(0));
      if (!made.step.end) return made;
    }
    if (interpreter::is_arm) return made;
    const word caller_sp = value(is_entry ? r13 : rbx);
    for (const word address : {callee.memory.read(sp).value_or(0), value(is_entry ? rax : r13)})
      if (caller_sp - sp < word{1} << 20U && is_return_point(address)) {
        made.step = arrive(address, caller_sp, fp);
        break;
      }
    return made;
  }

  process_memory& memory_;
  vm_structs vm_;
  bool is_dense_;
  word call_stub_return_;
  methods methods_{memory_, vm_};
  code_cache cache_{memory_, vm_, methods_};
  interpreter interpreter_{memory_, vm_};
  code_offsets offsets_;
  source_function interpreter_name_{"Interpreter", "[java]"};
  source_function call_stub_{"call_stub", "[java]"};
  std::uint64_t time_ = 0;
};

}  // namespace opcore::detail::hotspot
