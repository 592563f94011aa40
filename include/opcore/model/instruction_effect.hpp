#pragma once

#include <array>
#include <cstdint>
#include <opcore/base/architecture.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace opcore::detail {

/// What an instruction does to the general registers and to control: as much as is needed to follow
/// code to its return. Registers have their DWARF numbers.
struct instruction_effect {
  enum class control : std::uint8_t {
    next,
    call,
    branch,     ///< To the target or to the following instruction.
    jump,       ///< Without a `distance`, it may be a tail call or a switch.
    tail_call,  ///< Through a pointer at a fixed address, as in a PLT stub.
    returns,    ///< Its `moves` put the return address into the program counter.
    trap,
  };

  /// Of a whole register.
  struct move {
    enum class kind : std::uint8_t {
      add,    ///< target = base + offset
      load,   ///< target = the memory at base + offset
      store,  ///< the memory at base + offset = target
    };
    kind how = kind::add;
    std::uint8_t target = 0;
    std::uint8_t base = 0;
    std::int32_t offset = 0;
  };

  std::uint8_t size = 0;
  control flow = control::next;
  std::uint8_t move_count = 0;
  std::optional<std::int32_t> distance{};  ///< From the instruction's start to a direct target.
  std::uint64_t clobbered = 0;  ///< A bit for each register that gets, after the moves, any value.
  std::array<move, 3> all_moves{};

  void add_move(move::kind how, unsigned target, unsigned base, std::int64_t offset) {
    all_moves.at(move_count++) = {how, static_cast<std::uint8_t>(target),
                                  static_cast<std::uint8_t>(base),
                                  static_cast<std::int32_t>(offset)};
  }
  void clobber(unsigned number) { clobbered |= std::uint64_t{1} << number; }
  [[nodiscard]] std::span<const move> moves() const { return {all_moves.data(), move_count}; }
};

/// Decodes the instruction that starts `code`, or gives nothing. `opcore::disasm` has one.
using effect_decoder = std::optional<instruction_effect> (*)(architecture machine,
                                                             std::string_view code);

}  // namespace opcore::detail
