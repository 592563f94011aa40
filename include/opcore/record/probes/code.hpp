#pragma once

#include <functional>
#include <opcore/model/disassembler.hpp>
#include <opcore/object/elf/cfi_row.hpp>
#include <opcore/symbols/function_finder.hpp>

namespace opcore::detail {

using instruction_decoder =
    std::function<std::optional<instruction>(instruction_set, std::string_view, elf_address)>;

/// An image's machine code, as far as placing probes needs it.
class probe_code {
 public:
  struct step {
    elf_address at{};
    elf_address end{};
    control_flow flow = control_flow::next;
    std::optional<elf_address> target{};
    bool is_return = false;
    bool takes_probe = true;
    bool is_padding = false;
  };

  /// One function, or the cold part of one.
  struct body : address_range {
    std::vector<step> steps{};
    /// Whether `steps` can be trusted to be instructions. A probe in data would change the data.
    bool is_sound = false;

    [[nodiscard]] const step* find(elf_address at) const {
      const auto found = std::ranges::lower_bound(steps, at, {}, &step::at);
      return found != steps.end() && found->at == at ? &*found : nullptr;
    }

    /// The first instruction from `at` on that can be probed, unless a branch comes before it.
    [[nodiscard]] const step* first_probed_from(elf_address at) const {
      const step* next = find(at);
      while (next != nullptr && !next->takes_probe && next->flow == control_flow::next)
        next = find(next->end);
      return next != nullptr && next->takes_probe ? next : nullptr;
    }
  };

  probe_code(binary& code, const instruction_decoder& decode)
      : code_{code}, decode_{decode}, is_x86_{code.elf().machine() == architecture::x86_64} {}

  /// Null in a PLT, and where no function is known.
  const body* body_at(elf_address at) {
    const auto offset = code_.elf().to_offset(at);
    const elf_file::section* section = code_.elf().code_section_at(at);
    const auto holder = offset && section != nullptr && !is_plt(section)
                            ? function_finder{code_, ""}.find(*offset)
                            : std::nullopt;
    if (!holder) return nullptr;
    const address_range range{holder->address, holder->address + holder->size};
    return &memoized(bodies_, range.start, [&] { return sweep(range); });
  }

  std::optional<step> step_at(elf_address at) {
    const std::string code = code_.elf().read(at, 16);
    const auto found = decode(code, at);
    return found ? std::optional{describe(*found, code, at)} : std::nullopt;
  }

  [[nodiscard]] bool is_go(elf_address at) { return code_.go() != nullptr && code_.go()->find(at); }

  /// Whether a compiler, or an author as careful, says that there is code at `at`.
  [[nodiscard]] bool is_described(elf_address at) {
    return code_.eh_frame().find(at) != nullptr || is_go(at) ||
           code_.debug_frame().find(at) != nullptr;
  }

  /// A jump from inside a frame is a `switch`, and cannot be a tail call.
  [[nodiscard]] bool has_frame_at(elf_address at) try {
    const cfi_table::entry* function = code_.eh_frame().find(at);
    if (function == nullptr) return false;
    return cfi_program::row_at(code_.eh_frame(), *function, at).cfa_offset > (is_x86_ ? 8 : 0);
  } catch (const malformed&) {
    return false;
  }

  /// The function of another image that a stub at `at` leads to; empty if there is no stub.
  std::string_view import_at(elf_address at) {
    const plt_stubs::stub* stub = code_.stubs().find(at);
    return stub != nullptr ? std::string_view{stub->name}.substr(0, stub->name.rfind('@')) : "";
  }

  /// Visits the instruction after each direct call whose target is wanted.
  void for_each_call(const std::function<bool(elf_address)>& is_wanted,
                     const std::function<void(const step&)>& visit) {
    for (const elf_file::section& each : code_.elf().sections()) {
      const std::string text = each.is_code() ? code_.elf().read(&each) : "";
      for (std::size_t i = 0; i + 5 <= text.size(); i += is_x86_ ? 1 : 4) {
        const elf_address at = each.start() + i;
        const auto target = call_target(&text[i], at);
        const body* holder = target && is_wanted(*target) ? body_at(at) : nullptr;
        const step* call = holder != nullptr && holder->is_sound ? holder->find(at) : nullptr;
        if (const step* after = call != nullptr ? holder->find(call->end) : nullptr) visit(*after);
      }
    }
  }

 private:
  [[nodiscard]] std::optional<elf_address> call_target(const char* code, elf_address at) const {
    if (is_x86_)
      return *code == '\xe8'
                 ? std::optional{at + 5 + static_cast<std::uint64_t>(load<std::int32_t>(code + 1))}
                 : std::nullopt;
    const auto word = load<std::uint32_t>(code);
    if (word >> 26U != 0x25) return std::nullopt;
    return at + static_cast<std::uint64_t>(static_cast<std::int32_t>(word << 6U) >> 4);
  }

  [[nodiscard]] std::optional<instruction> decode(bytes code, elf_address at) const {
    return decode_(is_x86_ ? instruction_set::x86_64 : instruction_set::aarch64, code, at);
  }

  /// The kernel silently skips a probe on an instruction that it cannot step, and some versions
  /// mistake vector instructions for branches.
  [[nodiscard]] bool takes_probe(const instruction& found, bytes code) const {
    const auto starts_with_any = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::any_of(names, [&](auto each) { return found.text.starts_with(each); });
    };
    if (!is_x86_)
      return !starts_with_any({"ldx", "ldax", "stx", "stlx", "svc", "msr", "mrs", "brk", "udf",
                               "reta", "bra", "blra", "dmb", "dsb", "isb", "wf", "yield"});
    constexpr bytes refused = "\x26\x2e\x36\x3e\xf0\xc4\xc5\x62\x8f\xcc\xcd\xf4";
    const std::size_t first =
        std::min(code.find_first_not_of("\x64\x65\x66\x67\xf2\xf3"), code.size() - 1);
    return refused.find(code[first]) == bytes::npos && !starts_with_any({"ud", "in ", "out"});
  }

  [[nodiscard]] step describe(const instruction& found, bytes code, elf_address at) const {
    return {at,
            at + found.size,
            found.flow,
            found.target,
            found.flow == control_flow::stop && found.text.find("ret") != std::string::npos,
            takes_probe(found, code),
            found.text.find("nop") != std::string::npos || code.starts_with("\x66\x90")};
  }

  [[nodiscard]] body sweep(address_range range) const {
    body made{range};
    const std::string text = code_.elf().read(range.start, range.end - range.start);
    for (bytes rest = text; !rest.empty();) {
      const elf_address at = range.start + (text.size() - rest.size());
      const auto found = decode(rest, at);
      // Hand-written code may keep its tables among its instructions.
      if (!found || (found->reference && *found->reference != range.start &&
                     range.contains(*found->reference)))
        return {range};
      made.steps.push_back(describe(*found, rest, at));
      rest.remove_prefix(found->size);
    }
    made.is_sound = std::ranges::none_of(made.steps, [&](const step& each) {
      return each.target && range.contains(*each.target) && made.find(*each.target) == nullptr;
    });
    return made;
  }

  binary& code_;
  const instruction_decoder& decode_;
  bool is_x86_;
  std::map<elf_address, body> bodies_;
};

}  // namespace opcore::detail
