#include <opcore/base/text.hpp>

#include "disassembly_text.hpp"

namespace opcore::detail {
namespace {

control_flow aarch64_flow(std::string_view name) {
  if (name == "bl" || name.starts_with("blr")) return control_flow::call;
  if (name == "b" || name == "br" || name.starts_with("bra")) return control_flow::jump;
  if (name.starts_with("b.") || name == "cbz" || name == "cbnz" || name == "tbz" || name == "tbnz")
    return control_flow::branch;
  const bool leaves = name.starts_with("ret") || name == "eret" || name == "brk" || name == "udf";
  return leaves ? control_flow::stop : control_flow::next;
}

bool is_condition(std::string_view text) {
  constexpr std::string_view all = "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le";
  return text.size() == 2 && all.find(text) != std::string_view::npos;
}

/// Any Arm instruction may carry a condition, and any that writes `pc` is a jump.
control_flow arm_flow(std::string_view name, std::string_view operands) {
  name = take_until(name, '.');
  const auto is_conditional = [&](std::string_view stem) {
    return name.starts_with(stem) && is_condition(name.substr(stem.size()));
  };
  if (is_conditional("b") || name == "cbz" || name == "cbnz") return control_flow::branch;
  if (name == "bl" || name == "blx" || is_conditional("bl") || is_conditional("blx"))
    return control_flow::call;
  const bool restores_pc = (name == "pop" || name == "ldm") && operands.ends_with("pc}");
  const bool returns =
      (name == "bx" && operands == "lr") || (name == "ldr" && operands.starts_with("pc, [sp]"));
  if (restores_pc || returns || name == "udf") return control_flow::stop;
  const bool writes_pc =
      (name == "ldr" || name == "mov" || name == "add") && operands.starts_with("pc,");
  return name == "b" || name == "bx" || name == "tbb" || name == "tbh" || writes_pc
             ? control_flow::jump
             : control_flow::next;
}

}  // namespace

instruction arm_instruction(instruction_set set, std::string_view mnemonic,
                            std::string_view operands, std::uint32_t size) {
  const bool is_64_bit = set == instruction_set::aarch64;
  instruction made{.size = size,
                   .text = std::string{mnemonic},
                   .flow = is_64_bit ? aarch64_flow(mnemonic) : arm_flow(mnemonic, operands)};
  if (!operands.empty()) made.text.append("\t").append(operands);
  const auto last = made.text.rfind('#');
  if (last == std::string::npos || operands.starts_with("pc,")) return made;
  const auto number = parse_number(std::string_view{made.text}.substr(last + 1));
  if (number && made.flow != control_flow::next && made.flow != control_flow::stop) {
    made.target = elf_address{*number};
    made.text.resize(last);
  } else if (number && is_64_bit && mnemonic == "adr") {
    made.reference = elf_address{*number};
  }
  return made;
}

}  // namespace opcore::detail
