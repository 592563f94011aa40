#pragma once

#include <opcore/model/user_state.hpp>
#include <opcore/record/process/process_info.hpp>
#include <set>

namespace opcore::detail {

/// The kernel's copy of a stack stops at the first page that was never touched, such as the unused
/// part of a buffer. Reading that page from outside maps the shared page of zeros there, which
/// costs the process no memory, and later copies go past it.
class untouched_pages {
 public:
  /// For a sample whose walk has run off its copy, which starts at `stack_pointer`.
  void fill_in(const user_state& user, std::uint64_t stack_pointer) {
    constexpr std::size_t longest_copy = 65536;
    const std::uint64_t end = stack_pointer + user.stack.size();
    // The copy is stored in whole words.
    if ((end + 7) % 4096 >= 8 || !tried_.emplace(user.pid, end / 4096).second) return;
    read_memory(user.tid, end, longest_copy);
  }

  /// A page can be given back, so each is tried again after this.
  void forget() { tried_.clear(); }

 private:
  std::set<std::pair<pid_t, std::uint64_t>> tried_;
};

}  // namespace opcore::detail
