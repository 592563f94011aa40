#pragma once

#include <opcore/model/instruction_effect.hpp>

namespace opcore::detail {

std::optional<instruction_effect> x86_64_effect(std::string_view code);
std::optional<instruction_effect> aarch64_effect(std::string_view code);

/// The `effect_decoder` for both.
inline std::optional<instruction_effect> decode_effect(architecture machine,
                                                       std::string_view code) {
  if (machine == architecture::x86_64) return x86_64_effect(code);
  return machine == architecture::aarch64 ? aarch64_effect(code) : std::nullopt;
}

}  // namespace opcore::detail

// For this, link opcore::disasm.
namespace opcore {
using detail::decode_effect;
}  // namespace opcore
