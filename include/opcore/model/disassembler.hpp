#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <opcore/base/address.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace opcore {

/// What a piece of code is decoded as. `arm` and `thumb` are the two of 32-bit Arm.
enum class instruction_set : std::uint8_t { x86_64, x86, aarch64, arm, thumb };

/// Where control goes after an instruction.
enum class control_flow : std::uint8_t {
  next,    ///< To the following instruction.
  call,    ///< To another function, and then to the following instruction.
  branch,  ///< To the target or to the following instruction.
  jump,    ///< To the target.
  stop,    ///< Out of the function: a return or a trap.
};

/// One decoded instruction. It owns its text.
struct instruction {
  std::uint32_t size = 0;  ///< In bytes.
  std::string text{};      ///< If there is a `target`, it ends where that operand would begin.
  control_flow flow = control_flow::next;
  std::optional<elf_address> target{};     ///< Of a direct call, branch or jump.
  std::optional<elf_address> reference{};  ///< What an operand relative to the instruction means.
};

/// Decodes the instruction that starts `code`, which lies at `at`, or gives nothing. The
/// instructions of a function are asked for in order, so a model may keep state between them.
template <class Decoder>
concept Disassembler = requires(Decoder& decoder, instruction_set set, std::string_view code,
                                elf_address at) {
  { decoder.decode(set, code, at) } -> std::convertible_to<std::optional<instruction>>;
};

/// Refers to any `Disassembler`, for the length of a call. By default it decodes nothing.
class any_disassembler {
 public:
  any_disassembler() = default;
  template <class Decoder>
  requires(!std::same_as<std::remove_cvref_t<Decoder>, any_disassembler> && Disassembler<Decoder>)
      any_disassembler(Decoder&& decoder)  // NOLINT(bugprone-forwarding-reference-overload)
      : decode_{[&decoder](auto... what) { return decoder.decode(what...); }} {}

  explicit operator bool() const { return decode_ != nullptr; }

  [[nodiscard]] std::optional<instruction> decode(instruction_set set, std::string_view code,
                                                  elf_address at) const {
    return decode_ ? decode_(set, code, at) : std::nullopt;
  }

 private:
  std::function<std::optional<instruction>(instruction_set, std::string_view, elf_address)> decode_;
};

}  // namespace opcore
