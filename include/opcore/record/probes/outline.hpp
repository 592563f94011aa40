#pragma once

#include <opcore/record/probes/code.hpp>
#include <set>

namespace opcore::detail {

/// Where a function's calls begin and end, found by following its code from the start. A tail call
/// is part of the call, so jumps into other functions of the image are followed too.
class probe_outline {
 public:
  probe_outline(probe_code& code, elf_address start) : code_{code}, home_{code.body_at(start)} {
    find_entry(start);
    if (!entry) return;
    for (waiting_ = {*entry}; !waiting_.empty();) {
      const elf_address next = waiting_.back();
      waiting_.pop_back();
      follow(next);
    }
  }

  /// The first instruction that can be probed and is passed once a call, with the stack untouched.
  std::optional<elf_address> entry;
  std::set<elf_address> returns;
  /// Jumps back to the entry, which would look like further calls; and where those that are
  /// conditional go on otherwise.
  std::set<elf_address> repeats;
  std::set<elf_address> after_repeats;
  /// The functions that it ends by jumping to, each with the last byte of the jump.
  std::map<elf_address, elf_address> tail_calls;
  std::map<std::string, elf_address> imported_tail_calls;
  /// Whether a call may end at none of the `returns`.
  bool escapes = false;

 private:
  using step = probe_code::step;
  using body = probe_code::body;

  void find_entry(elf_address start) {
    first_ = home_ != nullptr && code_.is_go(start) ? after_stack_check(start) : start;
    // What cannot be probed is a vector or an atomic instruction, and leaves the stack alone.
    for (auto next = code_.step_at(first_); next; next = code_.step_at(next->end)) {
      if (next->at != first_ && (home_ == nullptr || !home_->contains(next->at))) return;
      if (next->takes_probe) entry = next->at;
      if (next->takes_probe || next->flow != control_flow::next) return;
    }
  }

  /// A Go function that lacks stack has it moved, and then starts again.
  [[nodiscard]] elf_address after_stack_check(elf_address start) const {
    constexpr std::size_t longest_check = 7;
    elf_address after = start;
    for (std::size_t i = 0; i < std::min(longest_check, home_->steps.size()); ++i) {
      const step& check = home_->steps[i];
      const step* next =
          check.flow == control_flow::branch && check.target ? home_->find(*check.target) : nullptr;
      bool has_called = false;
      for (; next != nullptr && next->flow <= control_flow::call; next = home_->find(next->end))
        has_called = has_called || next->flow == control_flow::call;
      if (has_called && next != nullptr && next->target == start) after = check.end;
    }
    return after;
  }

  void follow(elf_address from) {
    constexpr std::size_t most_bodies = 16;
    const body* holder = code_.body_at(from);
    const step* next = holder != nullptr && holder->is_sound ? holder->find(from) : nullptr;
    if (next == nullptr || (bodies_.size() == most_bodies && !bodies_.contains(holder))) {
      escapes = true;
      return;
    }
    bodies_.insert(holder);
    for (; next != nullptr && seen_.insert(next->at).second; next = holder->find(next->end)) {
      if (next->is_return && next->takes_probe) returns.insert(next->at);
      if (next->is_return && !next->takes_probe) escapes = true;
      if (next->flow == control_flow::stop) return;
      if (next->flow == control_flow::next) continue;
      if (next->flow == control_flow::call || !next->target) follow_hidden_paths(*holder);
      if (next->flow != control_flow::call) follow_jump(*holder, *next);
      if (next->flow == control_flow::jump) return;
    }
  }

  /// Only tables lead to the cases of a `switch` and to the handlers of exceptions.
  void follow_hidden_paths(const body& holder) {
    if (!opened_.insert(&holder).second || !code_.is_described(holder.start)) return;
    for (std::size_t i = 1; i < holder.steps.size(); ++i)
      if (holder.steps[i - 1].flow >= control_flow::jump) waiting_.push_back(holder.steps[i].at);
  }

  void follow_jump(const body& holder, const step& jump) {
    if (!jump.target) {
      escapes = escapes || !code_.has_frame_at(jump.at);
      return;
    }
    const elf_address target = *jump.target;
    if (&holder == home_ && target >= first_ && target <= *entry) {
      repeats.insert(jump.at);
      const step* after =
          jump.flow == control_flow::branch ? holder.first_probed_from(jump.end) : nullptr;
      if (after != nullptr) after_repeats.insert(after->at);
    } else if (const std::string_view import = code_.import_at(target); !import.empty()) {
      imported_tail_calls.emplace(import, jump.end - 1);
    } else if (!holder.contains(target)) {
      tail_calls.emplace(target, jump.end - 1);
    }
    waiting_.push_back(target);
  }

  probe_code& code_;
  const body* home_;
  elf_address first_{};
  std::vector<elf_address> waiting_;
  std::set<elf_address> seen_;
  std::set<const body*> bodies_;
  std::set<const body*> opened_;
};

}  // namespace opcore::detail
