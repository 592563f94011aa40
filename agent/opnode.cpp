// libopnode.so, which `operf` preloads with node. It sets the flags that make V8 name its code.
// They also make V8 open two files, and this keeps either from harming the program. In any other
// program it changes nothing.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <opcore/runtimes/v8/flags.hpp>
#include <opcore/symbols/perf_map_path.hpp>

#include "node_snapshot.hpp"
#include "preloaded.hpp"

/// `v8::V8::SetFlagsFromString`.
[[gnu::weak]] void set_v8_flags(const char* flags) asm("_ZN2v82V818SetFlagsFromStringEPKc");
/// Only node has it, of the programs that embed V8, and only from version 14.
extern "C" [[gnu::weak]] void node_api_get_module_file_name();
/// V8 opens its perf map with one of these, by its version.
std::FILE* own_fopen(const char* path, const char* mode) asm("fopen");
std::FILE* own_fopen64(const char* path, const char* mode) asm("fopen64");

namespace {

using namespace opcore::detail;

bool is_node() { return node_api_get_module_file_name != nullptr && set_v8_flags != nullptr; }

/// A function of the C library that this one stands in front of.
struct next_function {
  const char* name;
  std::atomic<void*> address = nullptr;

  auto find() {
    if (address == nullptr) address = ::dlsym(RTLD_NEXT, name);
    return reinterpret_cast<decltype(&own_fopen)>(address.load());
  }
};
constinit next_function next_fopen{"fopen"};
constinit next_function next_fopen64{"fopen64"};

/// What a node's arguments ask for. Those of its script cannot be told from its own.
struct wishes {
  bool log = false;
  bool no_names = false;
};

wishes read_wishes() {
  wishes found;
  std::FILE* arguments = next_fopen.find()("/proc/self/cmdline", "re");
  if (arguments == nullptr) return found;
  char* each = nullptr;
  std::size_t capacity = 0;
  for (int i = 0; ::getdelim(&each, &capacity, '\0', arguments) > 0; ++i) {
    // Electron holds node too, and its helpers may not open files.
    const bool is_helper = i == 1 && v8::is_among(each, {"--type"});
    const bool loads_snapshot = v8::is_among(each, {"--snapshot-blob"});
    found.log = found.log || v8::asks_for_log(each);
    found.no_names = found.no_names || is_helper || v8::rules_out_naming(each) ||
                     (loads_snapshot && opcore::node::checks_flags_of_snapshots());
  }
  std::free(each);
  std::fclose(arguments);
  return found;
}

void name_code() {
  const wishes wanted = read_wishes();
  if (wanted.no_names ||
      (opcore::node::checks_flags_of_snapshots() && opcore::node::has_embedded_snapshot()))
    return;
  set_v8_flags(v8::naming_flags);
  // V8 now opens a log in the working directory, and prints it on standard output if it cannot.
  if (wanted.log && ::access(".", W_OK) == 0) return;
  // `+` is a temporary file without a name. V8 refuses /dev/null.
  set_v8_flags("--no-logfile-per-isolate --logfile=+");
}

std::array<char, 64> map_path(const char* ending) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/tmp/perf-%d%s", ::getpid(), ending);
  return path;
}

/// V8 aborts if it cannot open its map, and the recorder distrusts one that is another user's.
int create_map() {
  for (const char* ending : {map_ending, spare_map_ending}) {
    const int map = ::open(map_path(ending).data(),
                           O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (map < 0) continue;
    if (struct stat status{};
        ::fstat(map, &status) == 0 && status.st_uid == ::geteuid() && ::ftruncate(map, 0) == 0)
      return map;
    ::close(map);
  }
  return ::memfd_create("perf map", MFD_CLOEXEC);
}

std::FILE* open_stream(next_function& next, const char* path, const char* mode) {
  if (!is_node() || path == nullptr || mode[0] != 'w' ||
      std::strcmp(path, map_path(map_ending).data()) != 0)
    return next.find()(path, mode);
  // The main thread is first. In node 18 each worker opens the map again, which would empty it.
  static int map = -1;
  if (map < 0) map = create_map();
  return ::fdopen(::fcntl(map, F_DUPFD_CLOEXEC, 0), "a");
}

[[gnu::constructor]] void prepare() {
  // Later, a lookup would clear what the program's `dlerror` has to say.
  next_fopen.find();
  next_fopen64.find();
  if (is_node()) name_code();
}

}  // namespace

std::FILE* own_fopen(const char* path, const char* mode) {
  return open_stream(next_fopen, path, mode);
}
std::FILE* own_fopen64(const char* path, const char* mode) {
  return open_stream(next_fopen64, path, mode);
}
