#pragma once

#include <linux/bpf.h>
#include <sys/syscall.h>

#include <opcore/base/io/file.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

inline int call_bpf(bpf_cmd command, bpf_attr& request) {
  return static_cast<int>(::syscall(SYS_bpf, command, &request, sizeof request));
}

/// Where the functions of the BPF programs that are loaded now lie. Only root may ask.
inline std::vector<mapping_record> bpf_mappings() {
  constexpr std::uint32_t most_functions = 256;  // The kernel's limit for one program.
  std::vector<mapping_record> found;
  for (bpf_attr next{}; call_bpf(BPF_PROG_GET_NEXT_ID, next) == 0;) {
    bpf_attr request{};
    request.prog_id = next.start_id = next.next_id;
    const file program{call_bpf(BPF_PROG_GET_FD_BY_ID, request)};
    std::array<std::uint64_t, most_functions> starts{};
    std::array<std::uint32_t, most_functions> lengths{};
    bpf_prog_info info{};
    info.nr_jited_ksyms = info.nr_jited_func_lens = most_functions;
    info.jited_ksyms = reinterpret_cast<std::uintptr_t>(starts.data());
    info.jited_func_lens = reinterpret_cast<std::uintptr_t>(lengths.data());
    bpf_attr query{};
    query.info = {static_cast<std::uint32_t>(program.descriptor()), sizeof info,
                  reinterpret_cast<std::uintptr_t>(&info)};
    if (!program || call_bpf(BPF_OBJ_GET_INFO_BY_FD, query) != 0) continue;
    for (std::size_t i = 0; i < starts.size() && starts[i] != 0; ++i)
      found.push_back({.start = {starts[i]}, .length = lengths[i], .path = "[bpf]"});
  }
  return found;
}

}  // namespace opcore::detail
