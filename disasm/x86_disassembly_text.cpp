#include <fmt/format.h>

#include <cctype>
#include <opcore/base/text.hpp>

#include "disassembly_text.hpp"

namespace opcore::detail {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool is_prefix(std::string_view word) {
  return is_one_of(word, {"lock", "rep", "repe", "repne", "repz", "repnz", "bnd", "notrack",
                          "xacquire", "xrelease", "data16"});
}

/// No blanks, numbers in hexadecimal, a scale on every AT&T index, and Intel's sizes in capitals.
std::string respell(std::string_view operands, x86_syntax syntax) {
  std::string text;
  std::size_t opened = std::string::npos;  // Where AT&T's `(base,index,scale)` began.
  while (!operands.empty()) {
    const auto length = std::ranges::find_if_not(operands, is_in_word) - operands.begin();
    std::string token{operands.substr(0, std::max<std::size_t>(length, 1))};
    operands.remove_prefix(token.size());
    const bool is_scale =
        opened != std::string::npos || (syntax == x86_syntax::intel && text.ends_with('*'));
    const bool is_number = !is_scale && std::isdigit(static_cast<unsigned char>(token[0])) != 0;
    if (const auto number = is_number ? parse_number(token) : std::nullopt) {
      token = fmt::format("{:#x}", *number);
    } else if (token == "ptr" || operands.starts_with(" ptr")) {
      if (token == "xword") token = "tbyte";
      for (char& c : token) c = static_cast<char>(std::toupper(c));
      token += ' ';
    } else if (token == "(") {
      opened = text.size();
    } else if (token == ")" && opened != std::string::npos) {
      if (std::ranges::count(std::string_view{text}.substr(opened), ',') == 1) text += ",1";
      opened = std::string::npos;
    }
    if (token != " ") text += token;
  }
  return text;
}

bool is_shift(std::string_view name) {
  return is_one_of(name, {"shl", "shr", "sal", "sar", "rol", "ror", "rcl", "rcr"});
}

/// AT&T's suffix is needed only where no general register shows the size.
bool shows_size(std::string_view name, std::string_view operands) {
  if (is_one_of(name, {"call", "jmp", "ret", "leave", "push", "pop"})) return true;
  if (name == "crc32" || operands.find("mm") != std::string_view::npos) return false;
  if (is_shift(name) && operands.starts_with("%cl,")) operands.remove_prefix(4);
  const auto is_register = [](std::string_view operand) {
    return operand.starts_with('%') && operand.find_first_of(":()") == std::string_view::npos;
  };
  const auto parts = split(operands, ',');
  return !parts.empty() && (is_register(parts.front()) || is_register(parts.back()));
}

bool has_needless_suffix(std::string_view name, std::string_view bare_name,
                         std::string_view operands) {
  if (name.size() != bare_name.size() + 1 || !name.starts_with(bare_name)) return false;
  // Zydis marks the width of every vector in memory, which few instructions leave open.
  if (name.find_last_of("xyz") == bare_name.size())
    return name.starts_with('v') && !name.starts_with("vcvt") && !name.starts_with("vfpclass");
  return name.find_last_of("bwlq") == bare_name.size() && shows_size(bare_name, operands);
}

/// Whether an operand is one of `rax` to `r15`.
bool has_wide_register(std::string_view operands) {
  return std::ranges::any_of(split(operands, ','),
                             [](std::string_view each) {
                               if (each.starts_with('%')) each.remove_prefix(1);
                               return each.starts_with('r') && !each.ends_with('d') &&
                                      std::ranges::all_of(each, is_in_word);
                             }) &&
         operands.find('(') == std::string_view::npos;
}

control_flow flow_of(std::string_view name) {
  if (name.starts_with("call") || name.starts_with("lcall")) return control_flow::call;
  if (name.starts_with("jmp") || name.starts_with("ljmp")) return control_flow::jump;
  if (name.starts_with('j') || name.starts_with("loop") || name == "xbegin")
    return control_flow::branch;
  const bool leaves = name.starts_with("ret") || name.starts_with("lret") ||
                      name.starts_with("iret") || is_one_of(name, {"ud2", "hlt", "int3"});
  return leaves ? control_flow::stop : control_flow::next;
}

/// The displacement in `-0x10(%rip)` or `[rip-0x10]`.
std::optional<std::uint64_t> distance_from_rip(std::string_view operands) {
  std::string_view number;
  if (const auto end = operands.find("(%rip)"); end != std::string_view::npos) {
    number = operands.substr(0, end);
    number.remove_prefix(number.find_last_of(",*:") + 1);
  } else if (const auto start = operands.find("[rip"); start != std::string_view::npos) {
    number = operands.substr(start + 4, operands.find(']', start) - start - 4);
  } else {
    return std::nullopt;
  }
  const bool is_negative = number.starts_with('-');
  if (is_negative || number.starts_with('+')) number.remove_prefix(1);
  const std::uint64_t distance = parse_number(number).value_or(0);
  return is_negative ? -distance : distance;
}

}  // namespace

instruction x86_instruction(std::string_view text, std::string_view bare_name, x86_syntax syntax,
                            std::uint32_t size, elf_address at) {
  std::string prefixes;
  std::string_view name = take_word(text);
  for (; is_prefix(name) && !trim(text).empty(); name = take_word(text))
    prefixes.append(name).append(" ");
  std::string operands = respell(text, syntax);
  if (syntax == x86_syntax::att && has_needless_suffix(name, bare_name, operands)) name = bare_name;
  if (is_shift(bare_name) && operands.starts_with("$0x1,")) operands.erase(0, 5);
  if (name == "movd" && has_wide_register(operands)) name = "movq";  // Capstone 4's mistake.

  instruction made{.size = size, .flow = flow_of(name)};
  if (made.flow != control_flow::next && made.flow != control_flow::stop)
    if (const auto target = parse_number(operands)) made.target = elf_address{*target};
  if (const auto distance = distance_from_rip(operands)) made.reference = at + size + *distance;
  made.text = prefixes.append(name);
  if (!operands.empty())
    made.text.append(7 - std::min<std::size_t>(made.text.size(), 6), ' ')
        .append(made.target ? "" : operands);
  return made;
}

}  // namespace opcore::detail
