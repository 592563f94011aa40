#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/record/probes/call_tracker.hpp>
#include <opcore/record/probes/choice.hpp>
#include <opcore/reports/calls.hpp>

#include "support.hpp"

namespace probe_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

/// One probed function in one thread.
struct scene {
  void hit(const probe_site& site, std::uint64_t time, std::uint64_t stack_pointer) {
    tracker.add(site, {.time = time, .stack_pointer = stack_pointer, .return_address = {1}}, names);
  }

  call_times result() {
    tracker.abandon_all();
    call_times times;
    for (const call_group& each : tracker.take()) times.add(each);
    return times;
  }

  probe_subject function;
  probe_site entry{.enters = &function};
  probe_site exit{.ends = {&function}};
  catalog names;
  call_tracker tracker;
};

}  // namespace

TEST_CASE("A call that never ends does not hide the time of later, deeper ones") {
  scene run;
  run.hit(run.entry, 0, 900);
  run.hit(run.entry, 100, 800);
  run.hit(run.entry, 110, 700);
  run.hit(run.exit, 130, 700);
  run.hit(run.exit, 150, 800);
  run.hit(run.exit, 500, 1000);  // It began before the recording.
  const call_times times = run.result();
  CHECK(times.calls == 3);
  CHECK(times.timed == 2);
  CHECK(times.total == 50);
  CHECK(times.mean() == 35);
}

TEST_CASE("Percentiles are within 3%, and the histogram has every call") {
  scene run;
  for (std::uint64_t i = 1; i <= 10'000; ++i) {
    run.hit(run.entry, i << 32U, 800);
    run.hit(run.exit, (i << 32U) + i * i, 800);
  }
  const call_times times = run.result();
  CHECK(static_cast<double>(times.percentile(50)) == Approx(5000.0 * 5000).epsilon(0.03));
  CHECK(static_cast<double>(times.percentile(99)) == Approx(9900.0 * 9900).epsilon(0.03));
  CHECK(times.longest == 100'000'000);
  const auto roots_below = [](std::uint64_t square) {
    return std::min(std::ceil(std::sqrt(static_cast<double>(square))), 10'001.0);
  };
  CHECK(times.histogram().size() == 27);
  for (const auto& each : times.histogram())
    CHECK(static_cast<double>(each.calls) == roots_below(each.below) - roots_below(each.from));
}

TEST_CASE("A function's bare name has no return type, parameters or suffixes") {
  for (const auto& [full, bare] : std::map<std::string, std::string>{
           {"parse.constprop.0", "parse"},
           {"a::f(int, void (*)(int)) const [clone .isra.0]", "a::f"},
           {"a::name[abi:cxx11]()", "a::name"},
           {"std::pair<int, int> a::g<unsigned int>(int)", "a::g<unsigned int>"},
           {"void (anonymous namespace)::h<int>()", "h<int>"},
           {"a::operator()(int)", "a::operator()"},
           {"operator new(unsigned long)", "operator new"},
           {"main.(*server).Serve", "main.(*server).Serve"},
           {"odd)", "odd)"}})
    CHECK(bare_function_name(full) == bare);
}

TEST_CASE("Only single colons split a probe") {
  using parts = std::vector<std::string>;
  CHECK(split_probe("libz:a::f[abi:cxx11]") == parts{"libz", "a::f[abi:cxx11]"});
  CHECK(split_probe("./p:provider:*") == parts{"./p", "provider", "*"});
}

TEST_CASE("Durations have three digits") {
  CHECK(duration_text(999) == "999 ns");
  CHECK(duration_text(9'996) == "10.0 us");
  CHECK(duration_text(999'600) == "1.00 ms");
  CHECK(duration_text(7'200'000'000'000) == "7200 s");
}

}  // namespace probe_test
