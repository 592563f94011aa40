#pragma once

#include <opcore/unwind/rule_cache.hpp>

namespace opcore::detail {

/// Checks guesses about code that has no unwind rules against the instructions themselves.
template <class Arch>
class code_evidence {
 public:
  explicit code_evidence(rule_cache<Arch>& rules) : rules_{rules} {}

  /// What the instructions around a place without rules show.
  struct surroundings {
    std::optional<std::uint64_t> return_slot{};  ///< It is in a prologue or epilogue.
    bool follows_frame_setup = false;            ///< Some code before it sets a frame pointer.
    bool keeps_link = false;  ///< Its function calls nothing, so the link register stays as it is.
  };

  const surroundings& around(frame place) {
    return memoized(surroundings_, place, [&] { return inspect(place); });
  }

  /// `caller` is one byte before the supposed return address. Generated code cannot be read, and
  /// is believed.
  call_site call_at(frame caller) {
    return memoized(calls_, caller, [&] {
      binary* code = rules_.code_of(caller);
      if (code == nullptr) return call_site{.is_call = true};
      const std::string before =
          code->elf().read(caller.offset + 1 - Arch::longest_call, Arch::longest_call);
      return before.size() == Arch::longest_call ? Arch::call_before(before) : call_site{};
    });
  }

  /// Where the direct call that ends at `caller` leads.
  std::optional<frame> target_of(frame caller) {
    const auto distance = call_at(caller).distance;
    if (!distance) return std::nullopt;
    return frame{caller.image, caller.offset + 1 + static_cast<std::uint64_t>(*distance)};
  }

  /// Whether `caller` directly calls a function that runs on to `place` without making a frame.
  bool calls_frameless(frame caller, frame place) {
    constexpr std::uint64_t longest_function = 4096;
    const auto target = target_of(caller);
    if (!target || target->image != place.image ||
        place.offset - target->offset >= longest_function)
      return false;
    return memoized(frameless_, {place.image, target->offset, place.offset}, [&] {
      return !Arch::sets_frame_pointer(
          rules_.code_of(place)->elf().read(target->offset, place.offset - target->offset));
    });
  }

  /// Whether `caller` directly calls a function that has rules. The frame record that led to
  /// `caller` is then that function's, and the code without rules made none.
  bool calls_described(frame caller) {
    const auto target = target_of(caller);
    if (!target || rules_.rule_for(*target).how != frame_rule::kind::table) return false;
    const elf_file& elf = rules_.code_of(*target)->elf();
    return !is_plt(elf.code_section_at(elf.to_address(target->offset).value_or(elf_address{})));
  }

  /// How far below its pushed registers the function at `place` keeps its stack pointer, going by
  /// its prologue.
  std::uint64_t locals_size(frame place) {
    constexpr std::uint64_t longest_prologue = 96;
    return memoized(locals_, place, [&] {
      const file_offset start = function_start(place);
      return Arch::locals_size(rules_.code_of(place)->elf().read(
          start, std::min(place.offset - start, longest_prologue)));
    });
  }

  /// Whether a call ends at `caller` that may have led to the function at `place`.
  bool may_call(frame caller, frame place) {
    return call_at(caller).is_call &&
           (target_of(caller) == frame{place.image, function_start(place)} ||
            !calls_described(caller));
  }

 private:
  file_offset function_start(frame place) {
    binary& code = *rules_.code_of(place);
    const elf_address at = code.elf().to_address(place.offset).value_or(elf_address{});
    const auto* function = code.eh_frame().find(at);
    if (function == nullptr) function = code.debug_frame().find(at);
    return function != nullptr ? place.offset - (at - function->start) : place.offset;
  }

  surroundings inspect(frame place) {
    constexpr std::uint64_t longest_function = 65536;
    binary& code = *rules_.code_of(place);
    const elf_address at = code.elf().to_address(place.offset).value_or(elf_address{});
    elf_address start = at - std::min(at.value, longest_function);
    const auto after = first_after(code.eh_frame().entries(), at);
    if (after != code.eh_frame().entries().begin()) start = std::max(start, after[-1].end);
    if (const auto* section = code.elf().code_section_at(at))
      start = std::max(start, section->start());
    const auto function = code.symbols().find_sized(at);
    if (function) start = function->start;
    // V8's bytecode handlers and stubs run in the frame of the function that is being interpreted.
    const bool borrows_frame =
        function && std::string_view{function->name}.starts_with("Builtins_");
    return {Arch::return_slot_at(code.elf().read(at, 8)),
            borrows_frame ||
                (start < at && Arch::sets_frame_pointer(code.elf().read(start, at - start))),
            Arch::has_link_register && function && function->end - start <= longest_function &&
                !has_call(code.elf().read(start, function->end - start))};
  }

  /// For instructions of one size.
  static bool has_call(bytes code) {
    for (; code.size() >= Arch::longest_call; code.remove_prefix(Arch::longest_call))
      if (Arch::call_before(code).is_call) return true;
    return false;
  }

  rule_cache<Arch>& rules_;
  boost::unordered_flat_map<frame, surroundings, frame_hash> surroundings_;
  boost::unordered_flat_map<frame, std::uint64_t, frame_hash> locals_;
  boost::unordered_flat_map<frame, call_site, frame_hash> calls_;
  std::map<std::tuple<image_id, file_offset, file_offset>, bool> frameless_;
};

}  // namespace opcore::detail
