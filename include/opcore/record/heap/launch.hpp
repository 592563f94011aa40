#pragma once

#include <fmt/format.h>
#include <sys/shm.h>

#include <opcore/record/heap/channel.hpp>
#include <opcore/record/process/child_process.hpp>
#include <opcore/record/process/own_library.hpp>
#include <opcore/runtimes/exports.hpp>

namespace opcore::detail::heap {

inline constexpr const char* hook_name = "libopheap.so";
inline constexpr const char* other_ways =
    "operf -e page-faults:1 shows which code touches new memory, in any program.";

/// Makes the channel, and the environment in which a command loads the hook.
class launch : boost::noncopyable {
 public:
  /// `folder` is `own_library`'s. Throws if the hook cannot work in the command.
  launch(const std::string& command, std::uint64_t interval, const std::string& folder)
      : hook_{hook_name, folder} {
    if (!exists(hook_.path()))
      throw error{"--heap needs this library, which is missing", hook_.path(),
                  "Install opcore again."};
    if (!hook_.fits_in_a_list())
      throw error{"the dynamic linker would split this path at a colon or semicolon", hook_.path(),
                  "Install opcore in another folder."};
    if (const auto program = elf_file::open(find_command(command)))
      if (const std::string reason = obstacle_in(*program); !reason.empty())
        throw error{"--heap cannot see its allocations: " + reason, command, other_ways};
    // Unlike a file or a descriptor, it leaves no trace in the program or after us.
    segment_ = ::shmget(IPC_PRIVATE, sizeof(channel), 0600);
    void* memory = ::shmat(segment_, nullptr, 0);
    const int cause = segment_ < 0 ? ENOSPC : errno;
    ::shmctl(segment_, IPC_RMID, nullptr);
    if (reinterpret_cast<std::intptr_t>(memory) == -1)
      throw error{"no shared memory for --heap: " + errno_text(cause), "",
                  "It needs 5 MB of System V shared memory; see ipcs -l."};
    shared_ = static_cast<channel*>(memory);
    shared_->fixed_interval = interval;
    shared_->passes = 1;
    pthread_mutexattr_t kind;
    ::pthread_mutexattr_init(&kind);
    ::pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    ::pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    ::pthread_mutex_init(&shared_->writing, &kind);
  }
  ~launch() {
    shared_->is_closed = true;
    ::shmdt(shared_);
  }

  channel& shared() { return *shared_; }

  /// The hook goes before what the user preloads, which may be an allocator.
  [[nodiscard]] child_process::variables variables() const {
    child_process::variables changed;
    changed[channel_variable] = fmt::format("{}:{}", segment_, ::getpid());
    hook_.preload(changed, own_library::place::first);
    return changed;
  }

 private:
  static std::string obstacle_in(const elf_file& program) {
    if (program.find_section(".go.buildinfo") != nullptr)
      return "a Go program has an allocator of its own";
    if (program.machine() != host_architecture) return "it is built for another architecture";
    const auto loader = std::ranges::find(program.segments(), PT_INTERP, &GElf_Phdr::p_type);
    const exports names{program};
    if (loader == program.segments().end())  // The dynamic linker can be run as a program.
      return names.find("_r_debug") ? "" : "it is linked statically";
    if (program.read(file_offset{loader->p_offset}, 64).find("ld-musl") != std::string::npos)
      return "it is linked with musl";
    return names.find("malloc") ? "it has a malloc of its own built in" : "";
  }

  own_library hook_;
  int segment_ = -1;
  channel* shared_ = nullptr;
};

}  // namespace opcore::detail::heap
