#pragma once

#include <cstdint>
#include <string_view>

namespace opcore::detail {

enum class architecture : std::uint8_t { unknown, x86_64, x86, aarch64, arm };

#if defined(__x86_64__)
inline constexpr architecture host_architecture = architecture::x86_64;
#elif defined(__aarch64__)
inline constexpr architecture host_architecture = architecture::aarch64;
#else
inline constexpr architecture host_architecture = architecture::unknown;
#endif

/// From the text that `uname -m` prints.
inline architecture architecture_named(std::string_view machine) {
  if (machine == "x86_64") return architecture::x86_64;
  if (machine.starts_with("aarch64") || machine == "arm64") return architecture::aarch64;
  if (machine.starts_with("arm")) return architecture::arm;
  if (machine.starts_with('i') && machine.ends_with("86")) return architecture::x86;
  return architecture::unknown;
}

}  // namespace opcore::detail
