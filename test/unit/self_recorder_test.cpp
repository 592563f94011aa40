#include <sys/wait.h>

#include <opcore/self_recorder.hpp>

#include "support.hpp"

namespace self_recorder_test {

using namespace opcore;

TEST_CASE("A child that destroys a self_recorder leaves its parent's recording running") {
  std::optional<self_recorder> recorder;
  try {
    recorder.emplace(self_recorder_options{.events = "cpu-clock", .stacks = false});
  } catch (const error& refusal) {
    WARN("Skipped: " << refusal.what());
    return;
  }
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(20);
    recorder.reset();
    ::_exit(0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);

  const std::uint64_t end = detail::now(CLOCK_THREAD_CPUTIME_ID) + 300'000'000;
  while (detail::now(CLOCK_THREAD_CPUTIME_ID) < end)
    for (volatile int i = 0; i < 100'000;) i = i + 1;
  profile taken = recorder->stop();
  std::uint64_t samples = 0;
  for (auto batch = taken.next_batch(); !batch.empty(); batch = taken.next_batch())
    samples += batch.size();
  CHECK(samples > 150);
}

}  // namespace self_recorder_test
