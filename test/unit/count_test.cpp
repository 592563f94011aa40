#include <opcore/oprofile/detail/count_writer.hpp>
#include <opcore/record/count/counter_set.hpp>

#include "support.hpp"

namespace count_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

count_total total_of(std::initializer_list<counter_reading> readings) {
  count_total total;
  for (const counter_reading& each : readings) total.add(each);
  return total;
}

std::string written(const count_writer& writer, const event_counts& counts) {
  std::string path = "/tmp/opcore-test-XXXXXX";
  const file reserved{::mkstemp(path.data())};
  text_sink out{path};
  writer.write(out, counts);
  out.finish();
  std::string text = read_file(path).value_or("");
  ::unlink(path.c_str());
  return text;
}

}  // namespace

TEST_CASE("A multiplexed count is divided by the share of time that it ran") {
  CHECK(counter_reading{1000, 400, 100}.scaled() == 4000);
  CHECK(counter_reading{10, 5, 3}.scaled() == 17);
  CHECK(counter_reading{1000, 400, 400}.scaled() == 1000);
  CHECK(counter_reading{0, 400, 0}.scaled() == 0);
  // An hour of cycles times an hour of nanoseconds does not fit in 64 bits.
  CHECK(counter_reading{9'000'000'000'000, 3'600'000'000'000, 1'200'000'000'000}.scaled() ==
        27'000'000'000'000);
  CHECK(counter_reading{std::uint64_t{1} << 63U, 8, 1}.scaled() == ~std::uint64_t{0});
}

TEST_CASE("Each thread or CPU, and each interval, is scaled by its own share") {
  const count_total total = total_of({{1000, 100, 100}, {10, 100, 10}});
  CHECK(total.count == 1100);
  CHECK(total.percent_counted() == 55);
  CHECK(counter_reading{1100, 200, 125}.since({1000, 100, 100}).scaled() == 400);
  CHECK(total_of({{0, 0, 0}}).percent_counted() == 100);
  CHECK(total_of({{0, 100, 0}}).percent_counted() == 0);
}

TEST_CASE("Moving between kinds of core is not multiplexing") {
  counter_reading thread{700, 100, 60};
  thread.add_core_kind({200, 100, 40});
  CHECK(thread.scaled() == 900);
  CHECK(total_of({thread}).percent_counted() == 100);
}

TEST_CASE("The encodings of one event are added up") {
  event_request::encoding faults{basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS)};
  faults.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  if (!open_event(faults.attr, 0, -1)) {
    WARN("skipped: the kernel allows no counting");
    return;
  }
  const std::vector<event_request> events{{"once", {faults}}, {"twice", {faults, faults}}};
  counter_set counters{events};
  counters.add_thread(::gettid(), counter_set::reach::thread);
  counters.enable();
  const std::string touched(std::size_t{64} << 20U, 'x');
  counters.disable();
  const auto rows = counters.take_rows(false);
  CHECK(rows.at(0).total.count > 0);
  CHECK(rows.at(1).total.count == Approx(2 * rows.at(0).total.count).margin(8));
  CHECK(counters.take_rows(false).at(1).total.count == 0);
}

TEST_CASE("Counts are written in OProfile's layout") {
  event_counts counts{"/bin/demo", false, 49'263'316, 1'798'189'353'312'000'000};
  counts.rows = {{"CPU_CLK_UNHALTED", "", "", {}, {62'005'224, 1000, 1000}},
                 {"DATA_CACHE_MISSES", "0x1", "0:1", {}, {105, 1000, 990}}};
  CHECK(written({}, counts) ==
        "\nEvents were actively counted for 49263316 nanoseconds.\n"
        "Event counts (actual) for /bin/demo:\n"
        "\tEvent                           Count                    % time counted\n"
        "\tCPU_CLK_UNHALTED                62,005,224               100.00\n"
        "\tDATA_CACHE_MISSES:0x1:0:1       105                      99.00\n");
  CHECK(written({true, 100'000'000}, counts) ==
        "\ntimestamp,1798189353.3\nCPU_CLK_UNHALTED,62005224,100.00\n"
        "DATA_CACHE_MISSES:0x1:0:1,105,99.00\n");
  counts.rows[1].total.running = 989;
  counts.duration = 1'540'000'000;
  CHECK_THAT(written({}, counts), Contains("for 1.5 seconds.\nEvent counts (scaled) for"));
}

}  // namespace count_test
