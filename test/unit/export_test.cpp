#include <opcore/formats/detail/callgrind/costs.hpp>
#include <opcore/symbols/symbolizer.hpp>
#include <set>

#include "support.hpp"

namespace export_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

/// A program whose functions are 100 bytes each.
struct probed_program {
  catalog known;
  recorded_symbols table;
  naming names{known, any_symbol_table::of(table), inlined_frames::shown};
  event_id clock = known.add(event{.name = "cpu-clock"});
  image_id program = known.add(image{.path = "/program"});
  task_id thread = known.add(task{1, 1, "app", program});

  probed_program() {
    std::uint64_t start = 0;
    for (const char* name : {"main", "other", "probed"})
      known.add(program, symbol{name, {std::exchange(start, start + 100)}, 100});
  }

  stack_id stack_of(std::initializer_list<std::uint64_t> offsets) {
    stack_id stack{};
    for (const std::uint64_t each : offsets) stack = known.add(stack, frame{program, {each}});
    return stack;
  }

  /// Each call as "CALLER CALLEE counted samples".
  std::set<std::string> calls_of(const std::vector<call_group>& counted) {
    const std::array samples{sample_view{
        {.stack = stack_of({10, 250}), .task = thread, .event = clock, .count = 7}, names}};
    const callgrind_costs costs{samples, counted, names};
    std::set<std::string> found;
    for (const auto& caller : costs.routines)
      for (const auto& [site, made] : caller.calls)
        found.insert(fmt::format("{} {} {} {}", names[caller.name],
                                 names[costs.routines[site.second].name], made.counted,
                                 made.samples));
    return found;
  }
};

}  // namespace

TEST_CASE_METHOD(probed_program, "Callgrind joins counted calls to the sampled ones by place") {
  CHECK(calls_of({{stack_of({10, 200}), thread, 1000},
                  {stack_of({10, 200}), thread, 24},
                  {stack_of({110, 200}), thread, 5},
                  {stack_of({200}), thread, 2}}) ==
        std::set<std::string>{"[thread app] main 0 7", "main probed 1024 7", "other probed 5 0",
                              "[thread app] probed 2 0"});
}

TEST_CASE_METHOD(probed_program, "Callgrind takes no passes through a function for calls") {
  CHECK(calls_of({{stack_of({10, 230}), thread, 1000}}) == calls_of({}));
}

}  // namespace export_test
