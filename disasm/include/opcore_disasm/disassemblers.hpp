#pragma once

#include <memory>
#include <opcore/model/disassembler.hpp>

// Models of `Disassembler`. Their text follows objdump's, which is what OProfile's users read.
namespace opcore::detail {

enum class x86_syntax : std::uint8_t { att, intel };

/// Every instruction set. Capstone is loaded when it is first needed; `opcore::error` says if it
/// cannot be.
class capstone_disassembler {
 public:
  explicit capstone_disassembler(x86_syntax syntax = x86_syntax::att);
  capstone_disassembler(const capstone_disassembler&) = delete;
  capstone_disassembler& operator=(const capstone_disassembler&) = delete;
  ~capstone_disassembler();

  std::optional<instruction> decode(instruction_set set, std::string_view code, elf_address at);

 private:
  friend class combined_disassembler;
  static int major_version();

  struct engines;
  x86_syntax syntax_;
  std::unique_ptr<engines> engines_;
};

/// x86 and x86-64 only.
class zydis_disassembler {
 public:
  explicit zydis_disassembler(x86_syntax syntax = x86_syntax::att) : syntax_{syntax} {}

  [[nodiscard]] std::optional<instruction> decode(instruction_set set, std::string_view code,
                                                  elf_address at) const;

 private:
  friend class combined_disassembler;

  struct outline {
    std::uint32_t size = 0;
    bool is_recent = false;  ///< EVEX-encoded, or one of the shadow stack's instructions.
  };

  /// Cheaper than `decode`, as it reads no operands.
  static std::optional<outline> measure(instruction_set set, std::string_view code);
  x86_syntax syntax_;
};

/// Capstone, and Zydis for the x86 instructions that Capstone refuses or gets wrong. It also
/// knows AArch64's atomic instructions.
class combined_disassembler {
 public:
  explicit combined_disassembler(x86_syntax syntax = x86_syntax::att)
      : capstone_{syntax}, zydis_{syntax} {}

  std::optional<instruction> decode(instruction_set set, std::string_view code, elf_address at);

 private:
  std::optional<instruction> decode_x86(instruction_set set, std::string_view code, elf_address at);

  capstone_disassembler capstone_;
  zydis_disassembler zydis_;
};

static_assert(Disassembler<capstone_disassembler> && Disassembler<zydis_disassembler> &&
              Disassembler<combined_disassembler>);

}  // namespace opcore::detail

// For these, link opcore::disasm.
namespace opcore {
using detail::capstone_disassembler;
using detail::combined_disassembler;
using detail::x86_syntax;
using detail::zydis_disassembler;
}  // namespace opcore
