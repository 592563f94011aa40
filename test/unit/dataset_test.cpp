#include "two_programs.hpp"

namespace dataset_test {

using namespace in_memory;
using ranges::views::filter;

namespace {

std::string warnings_in(const dataset& data) {
  std::string text;
  for (const notice& each : data.warnings()) text += each.text + "\n";
  return text;
}

}  // namespace

TEST_CASE_METHOD(two_programs, "A dataset answers again and again, and names each frame once") {
  const dataset all = data();
  for (int round = 0; round < 2; ++round) {
    CHECK(describe(aggregate(all, per_process)) == strings{"1  /editor 70", "3  /shell 30"});
    CHECK(describe(aggregate(all, by::symbol & by::caller)) ==
          strings{"f2  f0 40", "f3  f1 30", "f2  f2 20", "f3  f4 10"});
  }
  CHECK(table.lookups == 7);
}

TEST_CASE_METHOD(two_programs, "A dataset adds up equal samples") {
  for (int i = 0; i < 1000; ++i)
    add({1, 1, "ed", editor}, 0, {{editor, {50}}, {library, {205}}}, 1);
  const dataset all = data();
  REQUIRE(all.samples().size() == 4);
  CHECK(all.samples()[0].amount().samples == 1001);
  CHECK(all.samples()[0].amount().weight == 1040);
}

TEST_CASE_METHOD(two_programs, "A dataset owns a source and a table that were temporaries") {
  const dataset all = load(std::move(source), hundreds{});
  const std::vector<tree> trees = call_tree(dataset{all | filter(where("comm=sh"))});
  CHECK(trees.at(0).nodes.at(0).function.name() == "f4");
}

TEST_CASE_METHOD(two_programs, "What a dataset has not kept is an error, not a wrong answer") {
  const dataset flat = data({.keep = granularity::flat()});
  CHECK(describe(aggregate(flat, by::comm & by::symbol).top(1)) == strings{"ed  f2 40"});
  CHECK_THROWS_WITH(aggregate(flat, per_thread), Contains("threads"));
  CHECK_THROWS_WITH(aggregate(flat, per_cpu), Contains("cpus"));
  CHECK_THROWS_WITH(aggregate(flat, by::caller), Contains("stacks"));
  CHECK_THROWS_WITH(flat.samples()[0].stack_contains("f0"), Contains("stacks"));
  CHECK_THROWS_WITH(call_tree(flat), Contains("stacks"));
  CHECK_THROWS_WITH(call_graph(flat), Contains("stacks"));
  CHECK_THROWS_WITH(aggregate(data(), by::time(std::chrono::seconds{1})), Contains("times"));
  const dataset sliced = data({.keep = {.interval = std::chrono::seconds{2}}});
  CHECK(aggregate(sliced, by::time(std::chrono::seconds{4})).size() == 1);
  CHECK_THROWS_WITH(aggregate(sliced, by::time(std::chrono::seconds{3})), Contains("no multiple"));
}

TEST_CASE_METHOD(two_programs, "A filter keeps what it tests, and serves any number of datasets") {
  const sample_filter second_thread{.conditions = {where("tid=2"), where("stack=f1")}};
  for (int round = 0; round < 2; ++round)
    CHECK(describe(aggregate(data({granularity::flat(), second_thread}), by::symbol)) ==
          strings{"f3 100"});
  CHECK_THROWS_WITH(data({.filter = {.functions = {.included = {"f9"}}}}), Contains("'f9'"));
}

TEST_CASE_METHOD(two_programs, "A view of a dataset has warnings of its own") {
  for (int i = 0; i < 1000; ++i) add({1, 1, "ed", editor}, 0, {{editor, {50}}}, 1);
  names.counters["lost_samples"] = 7;
  const dataset all = data();
  CHECK_THAT(warnings_in(all), Contains("7 samples") && !Contains("too few"));
  CHECK_THAT(warnings_in(all | filter(where("comm=sh"))),
             Contains("7 samples") && Contains("'cycles' has 2"));
  CHECK(call_tree(all | filter(where("comm=none"))).empty());
}

TEST_CASE_METHOD(two_programs, "Samples of two datasets do not mix") {
  const std::array both{data(), data()};
  const std::vector mixed{both[0].samples()[0], both[1].samples()[0]};
  CHECK_THROWS_WITH(dataset{mixed}, Contains("several datasets"));
  CHECK_THROWS_WITH(aggregate(mixed, by::symbol), Contains("several datasets"));
}

TEST_CASE_METHOD(two_programs, "A stack gives each frame's function, image, file and line") {
  const auto frames_with = [&](inlined_frames inlines) {
    strings all;
    const dataset loaded = data({.inlines = inlines});
    for (const stack_frame& each : loaded.samples()[0].frames())
      all.push_back(fmt::format("{} {} {}:{}{}", each.function.name(), each.function.image().path,
                                each.file, each.line,
                                each.function.is_inlined() ? " inlined" : ""));
    return all;
  };
  CHECK(frames_with(inlined_frames::hidden) ==
        strings{"f2 /lib main.c:20", "f0 /editor main.c:21"});
  CHECK(frames_with(inlined_frames::shown) ==
        strings{"helper /lib helper.h:3 inlined", "f2 /lib main.c:20", "f0 /editor main.c:21"});
}

TEST_CASE_METHOD(two_programs, "A sample that its catalog does not define is an error") {
  source.add(GENERATE(sample{.stack = stack_id{99}}, sample{.task = task_id{99}},
                      sample{.event = event_id{1}}));
  CHECK_THROWS_WITH(data(), Contains("its catalog lacks"));
}

TEST_CASE_METHOD(two_programs, "Idle threads are left out unless they are asked for") {
  source.add({.event = cycles, .weight = 900, .state = thread_state::idle});
  const dataset all = data();
  CHECK(all.samples().size() == 4);
  CHECK_THAT(warnings_in(data()), Contains("never ran"));
  CHECK(describe(aggregate(data({.keep = {.idle_threads = true}}), by::state)) ==
        strings{"idle 90", "running 10"});
}

}  // namespace dataset_test
