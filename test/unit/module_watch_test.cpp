// When a kernel module's addresses become its own, with made-up /proc and /sys.
#include <filesystem>
#include <fstream>
#include <opcore/record/capture/module_watch.hpp>

#include "support.hpp"

namespace module_watch_test {

using namespace opcore::detail;
namespace fs = std::filesystem;

namespace {

struct made_up_kernel {
  made_up_kernel() {
    REQUIRE(::mkdtemp(root.data()) != nullptr);
    for (const char* folder : {"/proc", "/sys/kernel"}) fs::create_directories(root + folder);
    show("", 100);
  }
  ~made_up_kernel() { fs::remove_all(root); }

  /// `state` is that of the only module; empty if there is none.
  void show(const std::string& state, int device_events) const {
    std::ofstream{root + "/sys/kernel/uevent_seqnum"} << device_events << "\n";
    std::ofstream{root + "/proc/modules"}
        << (state.empty() ? "" : "wp512 36864 0 - " + state + " 0xffffffffc0000000\n");
  }

  std::string root = fs::temp_directory_path() / "opcore-modules-XXXXXX";
};

/// Whether a new module gets the samples that were taken at its address before it was seen.
bool gets_earlier_samples(const std::string& state, int new_events) {
  const made_up_kernel kernel;
  module_watch watch{kernel.root};
  REQUIRE(watch.poll().empty());
  const std::uint64_t between = now();
  kernel.show(state, 100 + new_events);
  const auto found = watch.poll();
  REQUIRE((found.size() == 1 && found[0].is_load));
  return found[0].module.time <= between;
}

}  // namespace

TEST_CASE("A module has its addresses from the last look on, unless another may have had them") {
  CHECK(gets_earlier_samples("Live", 1));
  // Another came and went, and this one's load is counted or not yet.
  CHECK_FALSE(gets_earlier_samples("Live", 3));
  CHECK_FALSE(gets_earlier_samples("Live", 2));
  CHECK_FALSE(gets_earlier_samples("Loading", 2));
}

}  // namespace module_watch_test
