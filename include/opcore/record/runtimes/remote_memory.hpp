#pragma once

#include <boost/container/small_vector.hpp>
#include <climits>
#include <opcore/record/process/process_info.hpp>
#include <opcore/runtimes/process_memory.hpp>

namespace opcore::detail {

/// Reads a running process without stopping it.
inline process_memory::reader memory_of(pid_t pid) {
  // NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes there.
  return [pid](std::span<const process_memory::piece> pieces, char* into) {
    std::size_t done = 0;
    for (std::size_t first = 0; first < pieces.size(); first += IOV_MAX) {
      boost::container::small_vector<iovec, 64> theirs;
      iovec ours{into + done, 0};
      for (const auto& each :
           pieces.subspan(first, std::min<std::size_t>(IOV_MAX, pieces.size() - first))) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process.
        theirs.push_back({reinterpret_cast<void*>(each.address), each.size});
        ours.iov_len += each.size;
      }
      const ssize_t copied = ::process_vm_readv(pid, &ours, 1, theirs.data(), theirs.size(), 0);
      done += static_cast<std::size_t>(std::max<ssize_t>(copied, 0));
      if (copied != static_cast<ssize_t>(ours.iov_len)) break;
    }
    return done;
  };
}

/// That takes the right to attach a debugger, which is more than sampling does.
inline bool is_memory_forbidden(pid_t pid) {
  char byte = 0;
  const process_memory::piece nowhere{0, 1};
  errno = 0;
  return memory_of(pid)({&nowhere, 1}, &byte) == 0 && errno != EFAULT && errno != ESRCH;
}

}  // namespace opcore::detail
