#include <opcore/base/architecture.hpp>
#include <opcore/record/events/queries.hpp>
#include <opcore/record/process/process_info.hpp>

#include "machines.hpp"
#include "support.hpp"

namespace event_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

struct hybrid_cpu : machines::intel_hybrid_laptop {
  hybrid_cpu() { assume_cpu_model("skl"); }

  [[nodiscard]] std::vector<perf_event_attr> vendor_encodings(
      const std::string& name) const override {
    return encode_vendor_event(name);
  }

  pmu_directory pmus{*this};
  event_parser parser{pmus};
};

}  // namespace

TEST_CASE_METHOD(hybrid_cpu, "A hardware event is opened on each kind of core") {
  const auto encodings = parser.parse("instructions").encodings;
  REQUIRE(encodings.size() == 2);
  CHECK(encodings[0].attr.config == (std::uint64_t{10} << 32U | PERF_COUNT_HW_INSTRUCTIONS));
  CHECK(encodings[0].cpus == std::vector{2, 3, 5, 6, 7});
  CHECK(encodings[1].attr.config == (std::uint64_t{4} << 32U | PERF_COUNT_HW_INSTRUCTIONS));
  CHECK(encodings[1].cpus == std::vector{0, 1, 4});
  CHECK(parser.parse("cpu-clock").encodings.size() == 1);
}

TEST_CASE_METHOD(hybrid_cpu, "A PMU's terms are spread into their bits") {
  const auto events = parser.parse_list("cpu_core/event=0x1c2,umask=3,period=9/u,mem-loads:500");
  REQUIRE(events.size() == 2);
  CHECK(events[0].encodings.at(0).attr.config == 0x1000003c2);
  CHECK((events[0].period == 9 && events[0].user && !events[0].kernel));
  CHECK(events[1].encodings.at(0).attr.config == 0x1cd);
  CHECK(events[1].encodings.at(0).attr.config1 == 3);
  CHECK_THROWS_WITH(parser.parse("cpu_core/umask=0x100/"), Contains("does not take"));
  CHECK_THROWS_WITH(parser.parse("cpu_core/event=1"), Contains("PMU/TERMS/MODIFIERS"));
}

TEST_CASE_METHOD(hybrid_cpu, "OProfile's five fields") {
  const event_request cycles = parser.parse("CPU_CLK_UNHALTED:100000:0:0:1");
  CHECK((cycles.period == 100000 && !cycles.kernel && cycles.user && cycles.may_use_clock));
  CHECK(parser.parse("r24:5000:0x3f").encodings.at(0).attr.config == 0x3f24);
  CHECK(parser.parse("cycles:kpp").precision == 2);
  CHECK_THROWS_WITH(parser.parse("cycles:1000:0:2"), Contains("0 or 1"));
  CHECK_THROWS_WITH(parser.parse("cycles:-5"), Contains("positive"));
  CHECK_THROWS_WITH(parser.parse_list("cycles,"), Contains("no name"));
}

TEST_CASE_METHOD(hybrid_cpu, "A package's event is opened on one CPU of each package") {
  CHECK(parser.parse("power/energy-pkg/").encodings.at(0).cpus == std::vector{0});
  CHECK(pmus.events_of("power") == std::vector<std::string>{"energy-pkg"});
}

TEST_CASE_METHOD(hybrid_cpu, "An event that is only counted has no COUNT field") {
  const event_parser counting{pmus, event_use::counted};
  const event_request raw = counting.parse("r24:63:0:1");
  CHECK(raw.encodings.at(0).attr.config == 0x3f24);
  CHECK((raw.period == 0 && raw.mask_text == "0x3f" && raw.has_modes && !raw.kernel && raw.user));
  for (const char* text : {"INST_RETIRED:any_p:1:0", "INST_RETIRED::1:0"}) {
    const event_request named = counting.parse(text);
    CHECK((named.kernel && !named.user));
  }
  CHECK_THROWS_WITH(counting.parse("cycles:100000:0:1:1"), Contains("too many fields"));
  CHECK_THROWS_WITH(counting.parse("cycles:100000"), Contains("no such unit mask"));
}

TEST_CASE_METHOD(hybrid_cpu, "OProfile's names keep working with a mask that is not known") {
  const event_request misses = parser.parse("DATA_CACHE_MISSES:500:0x1:0:1");
  CHECK(misses.encodings.at(0).attr.type == PERF_TYPE_HW_CACHE);
  CHECK(misses.unit_mask == 0);
  CHECK_THAT(misses.notes.at(0), Contains("mask 0x1") && Contains("ignored"));
  CHECK(parser.parse("CPU_CLK_UNHALTED:100000:0x00:0:1").notes.empty());
}

TEST_CASE("Vendor events come from libpfm4") {
  if (host_architecture != architecture::x86_64) {
    WARN("skipped: needs libpfm4's x86 tables");
    return;
  }
  assume_cpu_model("skl");
  const event_parser parser;
  CHECK(parser.parse("L2_RQSTS:MISS:u").encodings.at(0).attr.config ==
        parser.parse("l2_rqsts:5000:MISS").encodings.at(0).attr.config);
  CHECK((parser.parse("L2_RQSTS:MISS").encodings.at(0).attr.config & 0xffff) == 0x3f24);
  CHECK((parser.parse("skl::L2_RQSTS:5000:0x3f").encodings.at(0).attr.config & 0xffff) == 0x3f24);

  CHECK(parser.parse("CYCLE_ACTIVITY:5000:0x10001").encodings.at(0).attr.config ==
        parser.parse("CYCLE_ACTIVITY:CYCLES_L2_MISS").encodings.at(0).attr.config);

  const event_request exact = parser.parse("INST_RETIRED:100000:any_p");
  CHECK((exact.encodings.at(0).attr.config & 0xffff) == 0xc0);
  CHECK(exact.notes.empty());
  CHECK((parser.parse("BR_INST_RETIRED:5000:0x20").encodings.at(0).attr.config & 0xffff) == 0x20c4);
  CHECK(parser.parse("INST_RETIRED:100000").encodings.at(0).attr.type == PERF_TYPE_HARDWARE);
}

TEST_CASE_METHOD(hybrid_cpu, "The core's PMU gives the number of a generic event") {
  put("cpu_atom/cpus", "");
  put("cpu/format/event", "config:0-7");
  put("cpu/events/cpu-cycles", "event=0x76");
  CHECK(event_queries{true, false, pmus}.code("cycles") == 118);
}

TEST_CASE("The lines of /proc/PID/maps are read, and nonsense is skipped") {
  const auto found = parse_maps(
      "1000-2000 r--p 00000000 fe:00 7   /a\n2000-3000 r-xp 00001000 fe:00 7   /my dir/a\\012b "
      "(deleted)\nnonsense\n",
      1);
  REQUIRE(found.size() == 2);
  CHECK((!found[0].executable && found[1].executable && found[1].device == makedev(0xfe, 0)));
  CHECK((found[1].path == "/my dir/a\nb" && found[1].deleted && found[1].offset.value == 0x1000));
}

}  // namespace event_test
