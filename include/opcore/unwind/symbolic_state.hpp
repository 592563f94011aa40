#pragma once

#include <opcore/model/instruction_effect.hpp>
#include <opcore/unwind/machine_state.hpp>
#include <vector>

namespace opcore::detail {

/// A value in terms of the registers and the stack at the start of a path through code: a register
/// plus an offset, and then up to three times the memory there plus another.
struct symbolic_value {
  /// From here up, `origin` is no register but names one value that is not known.
  static constexpr std::uint32_t first_unknown = 64;

  std::uint32_t origin = first_unknown;
  std::uint32_t loads = 0;
  std::array<std::int32_t, 4> offsets{};

  friend bool operator==(const symbolic_value&, const symbolic_value&) = default;

  [[nodiscard]] bool is_known() const { return origin < first_unknown; }

  [[nodiscard]] symbolic_value plus(std::int32_t amount) const {
    symbolic_value sum = *this;
    sum.offsets.at(loads) = static_cast<std::int32_t>(std::int64_t{offsets.at(loads)} + amount);
    return sum;
  }

  /// Where it was loaded from, for a value that has `loads`.
  [[nodiscard]] symbolic_value address() const {
    symbolic_value outer = *this;
    outer.offsets.at(outer.loads--) = 0;
    return outer;
  }

  [[nodiscard]] std::optional<std::uint64_t> in(const register_set& registers,
                                                const stack_memory& memory) const {
    auto value = is_known() ? registers.get(origin) : std::nullopt;
    for (std::size_t i = 0; i < loads && value; ++i)
      value = memory.read(*value + static_cast<std::uint64_t>(offsets.at(i)));
    if (!value) return std::nullopt;
    return *value + static_cast<std::uint64_t>(offsets.at(loads));
  }
};

/// The registers at one point of a path. Copies share the stores that came before them.
template <class Arch>
class symbolic_state {
 public:
  /// What all paths from one start have in common.
  struct history {
    struct store {
      symbolic_value address;
      symbolic_value content;
      std::uint32_t earlier;  ///< Counted from 1.
    };
    std::vector<store> stores;
    std::uint32_t next_unknown = symbolic_value::first_unknown + 1;
  };

  explicit symbolic_state(history& shared) : history_{&shared} {
    for (std::uint32_t i = 0; i < registers_.size(); ++i) registers_.at(i) = {.origin = i};
  }

  const symbolic_value& operator[](std::size_t number) const { return registers_.at(number); }

  void apply(const instruction_effect& effect) {
    using kind = instruction_effect::move::kind;
    for (const auto& [how, target, base, offset] : effect.moves()) {
      const symbolic_value address = registers_.at(base).plus(offset);
      if (how == kind::add) registers_.at(target) = address;
      if (how == kind::load) registers_.at(target) = load(address);
      if (how == kind::store && is_on_stack(address)) {
        history_->stores.push_back({address, registers_.at(target), last_store_});
        last_store_ = static_cast<std::uint32_t>(history_->stores.size());
      }
    }
    clobber(effect.clobbered);
  }

  /// Takes a bit for each register.
  void clobber(std::uint64_t numbers) {
    for (; numbers != 0; numbers &= numbers - 1)
      registers_.at(static_cast<std::size_t>(std::countr_zero(numbers))) = unknown();
  }

 private:
  symbolic_value unknown() { return {.origin = history_->next_unknown++}; }

  /// Stores through other pointers are taken to miss the saved registers.
  [[nodiscard]] bool is_on_stack(const symbolic_value& address) const {
    const auto shares_base = [&](const symbolic_value& other) {
      return address.origin == other.origin && address.loads == other.loads;
    };
    return shares_base(registers_[Arch::stack_pointer]) ||
           shares_base(registers_[Arch::frame_pointer]);
  }

  symbolic_value load(const symbolic_value& address) {
    for (std::uint32_t next = is_on_stack(address) ? last_store_ : 0; next != 0;) {
      const auto& stored = history_->stores[next - 1];
      if (stored.address == address) return stored.content;
      next = stored.earlier;
    }
    if (!address.is_known() || address.loads + 1 == address.offsets.size()) return unknown();
    symbolic_value content = address;
    ++content.loads;
    return content;
  }

  history* history_;
  std::array<symbolic_value, Arch::program_counter + 1> registers_{};
  std::uint32_t last_store_ = 0;
};

}  // namespace opcore::detail
