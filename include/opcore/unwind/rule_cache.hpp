#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <opcore/model/catalog.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/unwind/frame_rule.hpp>

namespace opcore::detail {

/// Gives the verified file behind an image, or null.
using binary_opener = std::function<binary*(const image&)>;

/// Chooses the unwind rule for each place in code, once.
template <class Arch>
class rule_cache {
 public:
  rule_cache(const catalog& catalog, binary_opener open)
      : catalog_{catalog}, open_{std::move(open)} {}

  const frame_rule& rule_for(frame place) { return (latest_ = &entry_for(place))->rule; }

  /// The same for the caller of the place that was last asked for. That is mostly the one that it
  /// had last time, which needs no lookup.
  [[gnu::always_inline]] const frame_rule& next_rule(frame place) {
    entry*& caller = latest_->recent_caller;
    if (caller == nullptr || caller->place != place) caller = &entry_for(place);
    return (latest_ = caller)->rule;
  }

  /// Null if the image's file is missing or is for another architecture.
  [[nodiscard]] binary* code_of(frame place) const {
    binary* code = open_(catalog_[place.image]);
    return code != nullptr && code->elf().machine() == Arch::machine ? code : nullptr;
  }

 private:
  using kind = frame_rule::kind;
  using go_role = frame_rule::go_role;

  struct entry {
    frame place;
    entry* recent_caller = nullptr;
    frame_rule rule;
  };

  entry& entry_for(frame place) {
    return *memoized(index_, place, [&] {
      return &rules_.emplace_back(entry{place, nullptr, choose(place)});
    });
  }

  [[nodiscard]] frame_rule choose(frame place) const {
    if (catalog_[place.image].kind == image_kind::anonymous)
      return {.how = kind::generated, .has_frame_record = true};
    binary* code = code_of(place);
    const auto at = code != nullptr ? code->elf().to_address(place.offset) : std::nullopt;
    if (!at) return {};
    if (const auto rule = from_go(*code, *at)) return *rule;
    auto rule = from_table(code->eh_frame(), *at);
    // musl's and AArch64's signal trampolines have no rules, or rules that skip a frame.
    if ((!rule || rule->is_signal_frame) && is_signal_return(*code, place.offset))
      return {.how = kind::signal_return, .is_signal_frame = true, .is_trampoline = true};
    if (!rule) rule = from_table(code->debug_frame(), *at);
    if (rule) return *rule;
    if (is_plt(code->elf().code_section_at(*at))) return {.how = kind::stub};
    if (precedes_coroutine_start(*code, *at))
      return {.how = kind::outermost, .is_trampoline = true};
    return {.how = is_entry_code(*code, *at) ? kind::outermost : kind::undescribed};
  }

  /// A caller's place is one byte before its return address; a leaf's is the address itself.
  static bool is_signal_return(binary& code, file_offset at) {
    const std::string text = code.elf().read(at, 16);
    return !text.empty() &&
           (Arch::is_signal_return(text) || Arch::is_signal_return(bytes{text}.substr(1)));
  }

  /// makecontext has its function return to the first byte of another, which no call precedes.
  static bool precedes_coroutine_start(binary& code, elf_address at) {
    const std::string before = code.elf().read(at + 1 - Arch::longest_call, Arch::longest_call);
    return code.eh_frame().find(at + 1) != nullptr && !code.symbols().find_sized(at) &&
           before.size() == Arch::longest_call && !Arch::call_before(before).is_call &&
           !Arch::return_slot_at(bytes{before}.substr(Arch::longest_call - 1));
  }

  /// The dynamic loader's `_start` is a few instructions of assembly without rules.
  static bool is_entry_code(binary& code, elf_address at) {
    constexpr std::uint64_t longest = 128;
    const elf_address entry = code.elf().entry();
    const auto next = first_after(code.eh_frame().entries(), entry);
    return entry.value != 0 && at - entry < longest && code.eh_frame().find(entry) == nullptr &&
           (next == code.eh_frame().entries().end() || at < next->start) &&
           !Arch::sets_frame_pointer(code.elf().read(entry, at - entry));
  }

  static std::optional<frame_rule> from_go(binary& code, elf_address at) {
    const auto function = code.go() != nullptr ? code.go()->find(at) : std::nullopt;
    if (!function) return std::nullopt;
    const auto is = [&](std::string_view name) { return function->name.starts_with(name); };
    // These work for a goroutine, and keep its place only in memory that was not sampled.
    if (is("runtime.sigtramp")) return frame_rule{.how = kind::go_switch};
    if (is("runtime.morestack") && function->switches_stack)
      return frame_rule{.how = kind::go_switch, .role = go_role::grows_stack};
    if (function->starts_stack || is("runtime.mcall")) return frame_rule{.how = kind::outermost};
    // Before Go 1.21 some have no frame, and the frame pointer then skips their caller.
    if (function->switches_stack)
      return frame_rule{.how = kind::go_switch,
                        .has_frame_record = code.go()->frame_size(*function, at).value_or(0) != 0,
                        .role = is("runtime.asmcgocall") || is("runtime.cgocallback")
                                    ? go_role::joins_c
                                    : go_role::none};
    const auto size = code.go()->frame_size(*function, at);
    if (!size) return std::nullopt;
    return frame_rule{.how = kind::go,
                      .has_frame_record = *size != 0,
                      .return_is_in_register = Arch::has_link_register && *size == 0,
                      .role = is("runtime.goschedImpl") || is("runtime.preemptPark")
                                  ? go_role::drops_goroutine
                                  : go_role::none,
                      .cfa_offset = *size};
  }

  static std::optional<frame_rule> from_table(const cfi_table& table, elf_address at) try {
    const cfi_table::entry* function = table.find(at);
    if (function == nullptr || function->common->return_column >= cfi_columns) return std::nullopt;
    const cfi_row row = cfi_program::row_at(table, *function, at);
    const auto returns = row.registers[function->common->return_column].how;
    if (returns == register_rule::kind::undefined) return frame_rule{.how = kind::outermost};
    frame_rule rule{.how = kind::table,
                    .is_signal_frame = function->common->signal_frame,
                    .is_trampoline = function->common->signal_frame,
                    .has_frame_record = Arch::has_frame_record(row),
                    .return_is_in_register = returns == register_rule::kind::unchanged,
                    .return_column = function->common->return_column,
                    .cfa_register = row.cfa_register,
                    .cfa_offset = row.cfa_offset,
                    .cfa_expression = row.cfa_expression,
                    .frame_record_offset = row.registers[Arch::frame_pointer].operand};
    for (std::size_t i = 0; i < cfi_columns; ++i)
      if (row.registers[i].how != register_rule::kind::unchanged)
        rule.saved.push_back({i, row.registers[i]});
    list_pushed(rule);
    return rule;
  } catch (const malformed&) {
    return std::nullopt;
  }

  static void list_pushed(frame_rule& rule) {
    if (rule.is_signal_frame || rule.return_is_in_register || !rule.cfa_expression.empty() ||
        rule.saved.size() > rule.pushed.capacity())
      return;
    for (const auto& [number, saved] : rule.saved) {
      if (saved.how != register_rule::kind::saved_at_offset || number == Arch::stack_pointer ||
          saved.operand % 8 != 0 || saved.operand >= 0 || saved.operand / 8 < -255)
        return rule.pushed.clear();
      rule.pushed.insert(
          number == rule.return_column ? rule.pushed.begin() : rule.pushed.end(),
          {static_cast<std::uint8_t>(number), static_cast<std::uint8_t>(-saved.operand / 8)});
    }
  }

  const catalog& catalog_;
  binary_opener open_;
  boost::unordered_flat_map<frame, entry*, frame_hash> index_;
  std::deque<entry> rules_;
  entry* latest_ = nullptr;
};

}  // namespace opcore::detail
