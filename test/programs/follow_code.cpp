// usage: follow_code BINARY STRIDE. Compares the rules that come from following the instructions
// with the binary's own unwind tables, at every instruction of every STRIDE-th function. It prints
// the places where they differ, and then how many agreed, differed and had no certain rule.
#include <fmt/format.h>

#include <opcore/unwind/aarch64.hpp>
#include <opcore/unwind/code_follower.hpp>
#include <opcore/unwind/rule_cache.hpp>
#include <opcore/unwind/x86_64.hpp>
#include <opcore_disasm/instruction_effects.hpp>

using namespace opcore;
using namespace opcore::detail;

namespace {

/// Nothing if the two go by different registers, and so cannot be compared.
template <class Arch>
std::optional<bool> agree(const frame_rule& table, const followed_rule& followed) {
  const symbolic_value cfa{static_cast<std::uint32_t>(table.cfa_register),
                           0,
                           {static_cast<std::int32_t>(table.cfa_offset)}};
  if (followed.stack_pointer.origin != cfa.origin || followed.stack_pointer.loads != 0)
    return std::nullopt;
  if (followed.stack_pointer != cfa) return false;
  for (const auto& [number, saved] : table.saved) {
    if (saved.how != register_rule::kind::saved_at_offset) continue;
    const auto found =
        std::ranges::find(followed.saved, number, [](auto each) { return each.first; });
    const symbolic_value value = number == table.return_column   ? followed.return_address
                                 : found != followed.saved.end() ? found->second
                                                                 : symbolic_value{};
    // A register that is saved and not yet changed, or already restored, is in both places.
    if (value.loads != 0 && value.address() != cfa.plus(static_cast<std::int32_t>(saved.operand)))
      return false;
  }
  return true;
}

template <class Arch>
void compare(binary& code, std::size_t stride) {
  catalog names;
  const image_id id = names.add(image{.path = code.elf().path()});
  rule_cache<Arch> tables{names, [&](const image&) { return &code; }};
  const code_fetcher fetch = [&](frame at, std::size_t size) {
    return code.elf().read(at.offset, size);
  };
  instruction_cache instructions{Arch::machine, decode_effect, fetch};
  code_follower<Arch> follower{decode_effect, fetch,
                               [](frame) { return std::optional<file_offset>{}; }};
  std::array<std::size_t, 3> counts{};
  const auto& functions = code.eh_frame().entries();
  for (std::size_t i = 0; i < functions.size(); i += stride) {
    frame at{id, code.elf().to_offset(functions[i].start).value_or(file_offset{})};
    const file_offset end = at.offset + (functions[i].end - functions[i].start);
    bool may_be_padding = false;
    while (const auto effect = at.offset < end ? instructions.at(at) : std::nullopt) {
      using control = instruction_effect::control;
      may_be_padding = may_be_padding && effect->flow == control::next && effect->move_count == 0 &&
                       effect->clobbered == 0;
      const frame_rule& table = tables.rule_for(at);
      const auto& rules = follower.rules_for(at, true, code_follower<Arch>::search::first_rule);
      if (may_be_padding || table.how != frame_rule::kind::table || !table.cfa_expression.empty()) {
        // The tables say nothing that could be compared.
      } else if (rules.empty() || rules.front().assumes != followed_rule::guess::none) {
        ++counts[2];
      } else if (const auto is_same = agree<Arch>(table, rules.front())) {
        ++counts.at(*is_same ? 0 : 1);
        if (!*is_same) fmt::print("{:x}\n", code.elf().to_address(at.offset)->value);
      }
      may_be_padding =
          may_be_padding || (effect->flow != control::next && effect->flow != control::branch);
      at.offset = at.offset + effect->size;
    }
  }
  fmt::print("{} {} {}\n", counts[0], counts[1], counts[2]);
}

}  // namespace

int main(int count, char** words) {
  auto elf = count == 3 ? elf_file::open(words[1]) : nullptr;
  if (!elf) return 2;
  binary code{std::move(elf), words[1], std::make_shared<file_search>(search_paths{})};
  const std::size_t stride = std::max<std::size_t>(parse_number(words[2]).value_or(1), 1);
  code.elf().machine() == architecture::aarch64 ? compare<aarch64>(code, stride)
                                                : compare<x86_64>(code, stride);
}
