#include <fmt/format.h>

#include <array>
#include <opcore/base/byte_cursor.hpp>

#include "disassembly_text.hpp"

namespace opcore::detail {

std::optional<instruction> aarch64_atomic(std::string_view code) {
  if (code.size() < 4) return std::nullopt;
  const auto word = load<std::uint32_t>(code.data());
  const auto field = [&](unsigned low, unsigned width) {
    return word >> low & ((1U << width) - 1);
  };
  const bool is_compare = (word & 0x3fa07c00U) == 0x08a07c00U;
  const bool is_update = (word & 0x3f200c00U) == 0x38200000U && field(12, 4) <= 8;
  if (!is_compare && !is_update) return std::nullopt;

  constexpr std::array updates{"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                               "ldsmin", "ldumax", "ldumin", "swp"};
  constexpr std::array sizes{"b", "h", "", ""};
  const bool acquires = field(is_compare ? 22 : 23, 1) != 0;
  const bool releases = field(is_compare ? 15 : 22, 1) != 0;
  const auto value = [&](unsigned number) {
    return (field(30, 2) == 3 ? "x" : "w") + (number == 31 ? "zr" : std::to_string(number));
  };
  const std::string base = field(5, 5) == 31 ? "sp" : "x" + std::to_string(field(5, 5));
  return instruction{
      4, fmt::format("{}{}{}{}\t{}, {}, [{}]", is_compare ? "cas" : updates.at(field(12, 4)),
                     acquires ? "a" : "", releases ? "l" : "", sizes.at(field(30, 2)),
                     value(field(16, 5)), value(field(0, 5)), base)};
}

}  // namespace opcore::detail
