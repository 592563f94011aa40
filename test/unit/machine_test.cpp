// Plans recordings and counts for models of real machines.
#include <opcore/record/count/plan.hpp>
#include <opcore/record/events/sampling_plan.hpp>

#include "machines.hpp"
#include "support.hpp"

namespace machine_test {

using namespace opcore;
using namespace opcore::detail;
using namespace machines;

namespace {

constexpr std::size_t kibibyte = 1024;

sampling_plan plan_for(const machine& model, const std::string& event, bool whole_system = false) {
  sampling_options options{.whole_system = whole_system};
  if (!event.empty()) options.events = {event};
  return sampling_plan{options, model};
}

perf_event_attr planned(const machine& model, const std::string& event, bool whole_system = false) {
  return plan_for(model, event, whole_system).events.at(0).encodings.at(0).attr;
}

std::string message_of(const machine& model, const std::string& event) try {
  plan_for(model, event);
  return "accepted";
} catch (const error& refused) {
  return refused.cause() + "\n" + refused.remedy();
}

/// The CPUs on which the kernel takes the first event of a plan.
std::vector<int> covered(const machine& model, const sampling_plan& plan) {
  std::set<int> cpus;
  for (const auto& [attr, own] : plan.events.at(0).encodings)
    for (const int cpu : own.empty() ? model.online_cpus() : own)
      if (model.try_event(attr, 0, cpu) == 0) cpus.insert(cpu);
  return {cpus.begin(), cpus.end()};
}

}  // namespace

TEST_CASE("An Intel server samples cycles by default, and precisely only when asked") {
  intel_server model;
  CHECK(plan_for(model, "").events.at(0).name == "cycles");
  CHECK(planned(model, "").precise_ip == 0);
  CHECK(planned(model, "cycles:pp").precise_ip == 2);
  CHECK(planned(model, "cycles:P").precise_ip == 3);
  CHECK(planned(model, "cycles/period=100003/uP").precise_ip == 3);
  CHECK(planned(model, "cache-references:P").precise_ip == 0);
  CHECK_THAT(message_of(model, "cache-references:p"), Contains("precisely") && Contains(":P"));
  model.most_precise = 0;  // As under a hypervisor.
  CHECK(planned(model, "cycles:P").precise_ip == 0);
  CHECK(counting_plan{{"cycles:P"}, false, model}.events.size() == 1);
}

TEST_CASE("On an AMD server precise cycles go to IBS, as far as the kernel allows") {
  amd_server model{612};
  CHECK(planned(model, "cycles:P").precise_ip == 0);
  CHECK_THAT(message_of(model, "cycles:p"), Contains("IBS") && Contains("root"));
  model.become_root();
  CHECK(planned(model, "cycles:p").precise_ip == 1);
  CHECK(planned(model, "cycles:P").precise_ip == 2);
  CHECK(planned(model, "instructions:P").precise_ip == 0);
  CHECK(planned(model, "cycles:p:100003").sample_period == 100000);
  CHECK(planned(model, "ibs_op//").type == 11);
  // Each CPU has one IBS unit, which the reserve's twin must leave to the event itself.
  CHECK(sampling_plan::reserve_for(planned(model, "cycles:P")).precise_ip == 0);

  const amd_server with_filter{614};
  const perf_event_attr filtered = planned(with_filter, "cycles:P");
  CHECK((filtered.precise_ip == 2 && filtered.exclude_kernel == 1 && filtered.config2 == 1));

  amd_server old{515};
  old.become_root();
  CHECK(planned(old, "cycles:P").precise_ip == 0);
  CHECK(planned(old, "cycles:P", true).precise_ip == 2);
}

TEST_CASE("On a hybrid laptop an event covers every kind of core that has it") {
  const intel_hybrid_laptop model;
  for (const char* event : {"", "instructions", "cycles:P", "LONGEST_LAT_CACHE:MISS"}) {
    const sampling_plan plan = plan_for(model, event);
    CHECK(covered(model, plan) == model.online_cpus());
    CHECK(plan.warnings.empty());
  }
  for (const char* event : {"L2_RQSTS:MISS", "mem-loads"}) {
    const sampling_plan plan = plan_for(model, event);
    CHECK(covered(model, plan) == std::vector{0, 1, 4});
    CHECK_THAT(plan.warnings.at(0).text, Contains("cpu_atom") && Contains("2-3,5-7"));
  }
  CHECK_THAT(counting_plan({"L2_RQSTS:MISS"}, false, model).notes.back(), Contains("cpu_atom"));
}

TEST_CASE("On a big.LITTLE board generic events open on both kinds of core") {
  const big_little_board model{GENERATE(510, 612)};
  for (const char* event :
       {"", "instructions", "branch-misses", "L1-dcache-load-misses", "L1D_CACHE_REFILL"}) {
    const sampling_plan plan = plan_for(model, event);
    CHECK(covered(model, plan) == model.online_cpus());
    CHECK(plan.events.at(0).encodings.size() == 2);
  }
  CHECK(plan_for(model, "").times_threads());
  CHECK(counting_plan({"instructions"}, false, model).events.at(0).encodings.size() == 2);
  CHECK(covered(model, plan_for(model, "PREFETCH_LINEFILL")) == std::vector{0, 1, 2, 3});
}

TEST_CASE("On 256 CPUs a user's stack copies are large where the program runs") {
  const intel_server model{256};
  const sampling_plan plan = plan_for(model, "");
  const auto copies = [&](const std::vector<int>& favoured) {
    const ring_plan rings{plan.wanted_rings(model.online_cpus(), favoured),
                          model.lockable_memory()};
    CHECK(rings.total() <= (256 * 516 + 8192) * kibibyte);
    CHECK((rings.sizes.at(9).exit_times != 0 && rings.sizes.at(9).reserve != 0));
    return std::pair{plan.stack_copy_for(rings.sizes.at(0).samples),
                     plan.stack_copy_for(rings.sizes.at(200).samples)};
  };
  CHECK(copies({}).first >= 21 * kibibyte);
  const auto [where_it_runs, elsewhere] = copies({0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(where_it_runs > 63 * kibibyte);
  CHECK(elsewhere >= 21 * kibibyte);
  CHECK(!plan.explain_small_copy(256 * kibibyte));
  const sampling_plan faster{{.frequency = 4999}, model};
  CHECK_THAT(faster.explain_small_copy(256 * kibibyte).value().text, Contains("8 KiB"));
}

TEST_CASE("No rings are planned where the smallest do not fit") {
  const intel_server model{256};
  CHECK(ring_plan{plan_for(model, "").wanted_rings(model.online_cpus(), {}), 8U << 20U}
            .sizes.empty());
}

TEST_CASE("Linux 4.18 gets no flag that it does not know") {
  intel_server model;
  model.version = 418;
  model.files["/proc/sys/kernel/cap_last_cap"] = "37";
  model.become_root();
  for (const sampling_options& options :
       {sampling_options{}, {.whole_system = true}, {.wall = true}}) {
    const sampling_plan plan{options, model};
    CHECK(model.try_event(plan.tracker, 0, 0) == 0);
    CHECK(covered(model, plan) == model.online_cpus());
  }
  model.become(0, 0, 2);
  CHECK_THAT(refusal(EPERM, 2, model).remedy(), Contains("--cap-add SYS_ADMIN"));
}

TEST_CASE("A refusal names the capability that lifts it") {
  machine model;
  model.become(0, 0, 2);
  CHECK_THAT(refusal(EPERM, 2, model).remedy(), Contains("--cap-add PERFMON"));
  for (const int level : {3, 4}) {
    model.set_level(level);
    model.become(0, 0, 2);
    CHECK_THAT(refusal(EPERM, 2, model).remedy(), Contains("SYS_ADMIN") && !Contains("unconfined"));
    model.become(0, std::uint64_t{1} << 38U, 2);
    CHECK_THAT(message_of(model, ""), Contains("--cap-add SYS_ADMIN") && !Contains("PERFMON"));
    model.become(1000, 0);
    CHECK_THAT(message_of(model, ""), Contains(fmt::format("perf_event_paranoid is {}", level)) &&
                                          Contains("sudo sysctl kernel.perf_event_paranoid=2"));
    model.become_root();
    CHECK(message_of(model, "") == "accepted");
  }
}

}  // namespace machine_test
