// Writes the calls of OProfile's agent interface as a jitdump file, which operf reads.
#include "opagent.h"

#include <elf.h>

#include <memory>
#include <mutex>
#include <opcore/base/architecture.hpp>
#include <opcore/base/byte_writer.hpp>
#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>

namespace {

using namespace opcore::detail;

/// Every user's JIT compilers write here, so it is like /tmp: open to all, and sticky.
file shared_folder(int parent, const char* name) {
  const bool is_new = ::mkdirat(parent, name, 0700) == 0;
  file folder{::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  if (is_new && folder) ::fchmod(folder.descriptor(), 01777);
  return folder;
}

class dump_writer {
 public:
  /// Starts this process's file. A forked child gets one of its own, at its first call.
  [[nodiscard]] bool start() {
    constexpr std::uint32_t machine =
        host_architecture == architecture::aarch64 ? EM_AARCH64 : EM_X86_64;
    const file top = shared_folder(AT_FDCWD, "/tmp/.oprofile");
    const file folder = top ? shared_folder(top.descriptor(), "jitdump") : file{};
    if (!folder) return false;
    const std::string name = std::to_string(pid()) + ".dump";
    ::unlinkat(folder.descriptor(), name.c_str(), 0);  // Left by an earlier process with our id.
    out_ = file{::openat(folder.descriptor(), name.c_str(),
                         O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (!out_) return false;
    owner_ = pid();
    const std::array<std::uint32_t, 6> head{0x4a695444, 1, 40, machine, 0, pid()};
    return out_.write(byte_writer{}.write(head).write(now()).write(std::uint64_t{0}).data());
  }

  /// A load without a name says that the code at its address is gone.
  bool load(std::string_view name, std::uint64_t address, bytes code, std::uint64_t size) {
    const std::scoped_lock lock{mutex_};
    if (owner_ != pid() && !start()) return false;
    byte_writer body;
    body.write(pid()).write(static_cast<std::uint32_t>(::gettid()));
    body.write(std::array{address, address, size, ++loads_}).append(name).write('\0');
    body.append(code).append(std::string(size - code.size(), '\0'));
    return put(0, body.data());
  }

  bool close() {
    const std::scoped_lock lock{mutex_};
    return owner_ != pid() || put(3, {});
  }

 private:
  static std::uint32_t pid() { return static_cast<std::uint32_t>(::getpid()); }

  [[nodiscard]] bool put(std::uint32_t type, bytes body) const {
    const auto size = static_cast<std::uint32_t>(16 + body.size());
    return out_.write(byte_writer{}.write(type).write(size).write(now()).append(body).data());
  }

  file out_;
  std::uint32_t owner_ = 0;
  std::mutex mutex_;
  std::uint64_t loads_ = 0;
};

/// No exception may reach a caller written in C.
template <class Action>
int with_agent(op_agent_t agent, bool arguments_are_valid, Action action) try {
  if (agent != nullptr && arguments_are_valid)
    return action(*static_cast<dump_writer*>(agent)) ? 0 : -1;
  errno = EINVAL;
  return -1;
} catch (const std::exception&) {
  errno = ENOMEM;
  return -1;
}

}  // namespace

op_agent_t op_open_agent() try {
  auto writer = std::make_unique<dump_writer>();
  return writer->start() ? writer.release() : nullptr;
} catch (const std::exception&) {
  errno = ENOMEM;
  return nullptr;
}

int op_close_agent(op_agent_t agent) {
  return with_agent(agent, true, [](dump_writer& writer) {
    return std::unique_ptr<dump_writer> { &writer } -> close();
  });
}

int op_write_native_code(op_agent_t agent, const char* symbol_name, uint64_t vma, const void* code,
                         unsigned int size) {
  return with_agent(agent, symbol_name != nullptr, [&](dump_writer& writer) {
    return writer.load(symbol_name, vma,
                       code != nullptr ? bytes{static_cast<const char*>(code), size} : bytes{},
                       size);
  });
}

int op_write_debug_line_info(op_agent_t agent, const void* /*code*/, size_t nr_entry,
                             const debug_line_info* compile_map) {
  // A jitdump needs a function's lines before its code, and this interface gives them after.
  return with_agent(agent, nr_entry == 0 || compile_map != nullptr,
                    [](dump_writer& /*writer*/) { return true; });
}

int op_unload_native_code(op_agent_t agent, uint64_t vma) {
  return with_agent(agent, true, [&](dump_writer& writer) { return writer.load("", vma, {}, 1); });
}

int op_major_version() { return 1; }
int op_minor_version() { return 0; }
