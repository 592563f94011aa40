#pragma once

#include <opcore/object/dwarf/inlined_copies.hpp>
#include <opcore/record/probes/code.hpp>
#include <set>

// Where a probe can count the calls that one inlined copy stands for.
namespace opcore::detail {

/// Whether the code from `from` comes to the copy's own without a branch. Otherwise all that is
/// left at the entry is a marker, and paths that make no call may pass there too.
inline bool leads_into(const inlined_copy& copy, const probe_code::body& holder, elf_address from) {
  const probe_code::step* next = holder.find(from);
  while (next != nullptr && !copy.contains(next->at) && next->flow == control_flow::next)
    next = holder.find(next->end);
  return next != nullptr && copy.contains(next->at);
}

/// Whether `at` is in a loop of the copy's own: one that passes no branch of its caller.
inline bool is_repeated_by(const inlined_copy& copy, const probe_code::body& holder,
                           elf_address at) {
  std::set<elf_address> seen;
  for (std::vector<elf_address> waiting{at}; !waiting.empty();) {
    const probe_code::step* next = holder.find(waiting.back());
    waiting.pop_back();
    if (next == nullptr || next->flow == control_flow::stop ||
        (next->flow == control_flow::branch && !copy.contains(next->at)))
      continue;
    const auto go_to = [&](elf_address following) {
      if (seen.insert(following).second) waiting.push_back(following);
    };
    if (next->flow != control_flow::jump) go_to(next->end);
    if (next->flow != control_flow::call && next->target) go_to(*next->target);
  }
  return seen.contains(at);
}

/// Nothing if the copy has no instruction that can be probed and is passed at most once a call.
inline std::optional<elf_address> countable_entry(const inlined_copy& copy, probe_code& code) {
  const probe_code::body* holder = copy.entry ? code.body_at(*copy.entry) : nullptr;
  if (holder == nullptr || !holder->is_sound || !leads_into(copy, *holder, *copy.entry))
    return std::nullopt;
  // LLVM counts the padding before a caller's loop to the copy that the loop begins with.
  const probe_code::step* after_padding = holder->find(*copy.entry);
  while (after_padding != nullptr && after_padding->is_padding)
    after_padding = holder->find(after_padding->end);
  const bool goes_on = after_padding != nullptr && copy.contains(after_padding->at);
  for (const elf_address at : {goes_on ? after_padding->at : *copy.entry, *copy.entry})
    if (const probe_code::step* first = holder->first_probed_from(at);
        first != nullptr && !is_repeated_by(copy, *holder, first->at))
      return first->at;
  return std::nullopt;
}

}  // namespace opcore::detail
