// libopnode.so, which `operf` preloads with node. The flags that make V8 name its code also make it
// open a log in the working directory, and print that on standard output if it cannot. NODE_OPTIONS
// may not send the log elsewhere, so this does. In any other program it does nothing.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <opcore/runtimes/v8/log_flags.hpp>

/// `v8::V8::SetFlagsFromString`.
[[gnu::weak]] void set_v8_flags(const char* flags) asm("_ZN2v82V818SetFlagsFromStringEPKc");
/// Only node has it, of the programs that embed V8.
extern "C" [[gnu::weak]] void node_module_register(void* module);

namespace {

bool user_wants_log() {
  std::FILE* arguments = std::fopen("/proc/self/cmdline", "re");
  if (arguments == nullptr) return false;
  char* each = nullptr;
  std::size_t capacity = 0;
  bool found = false;
  while (!found && ::getdelim(&each, &capacity, '\0', arguments) > 0)
    found = opcore::detail::v8::asks_for_log(each);
  std::free(each);
  std::fclose(arguments);
  return found;
}

[[gnu::constructor]] void discard_log() {
  if (node_module_register == nullptr || set_v8_flags == nullptr) return;
  // The flag may be the script's own, so it counts only where a log can be written.
  if (user_wants_log() && ::access(".", W_OK) == 0) return;
  // `+` is a temporary file without a name. V8 refuses /dev/null.
  set_v8_flags("--no-logfile-per-isolate --logfile=+");
}

}  // namespace

// AddressSanitizer otherwise ends a program in which it is not the first library.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() { return "verify_asan_link_order=0"; }
