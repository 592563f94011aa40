// Trees, graphs, comparisons, annotations and their formats, on a source that is in memory.
#include <opcore/formats/html.hpp>
#include <opcore/object/elf/elf_file.hpp>
#include <opcore/opcore.hpp>
#include <opcore/oprofile/input.hpp>
#include <opcore/oprofile/tables.hpp>
#include <sstream>

#include "two_programs.hpp"

namespace report_test {

using namespace in_memory;

namespace {

/// Each tree's label, and then its nodes as "DEPTH NAME SELF INCLUSIVE".
strings lines_of(const std::vector<tree>& trees) {
  strings lines;
  for (const tree& whole : trees) {
    lines.push_back(whole.label());
    for (const tree_node& each : whole.nodes)
      lines.push_back(fmt::format("{} {} {} {}", each.depth, each.function.name(), each.self.weight,
                                  each.inclusive.value_or(tally{}).weight));
  }
  return lines;
}

strings arcs_of(const std::vector<graph>& graphs) {
  strings lines;
  for (const graph& whole : graphs)
    for (const graph_arc& each : whole.arcs)
      lines.push_back(fmt::format("{}: {}>{} {}", whole.label(),
                                  whole.nodes[each.caller].function.name(),
                                  whole.nodes[each.callee].function.name(), each.amount.weight));
  return lines;
}

template <class Write>
std::string text_from(Write write) {
  std::ostringstream stream;
  write(stream);
  return stream.str();
}

struct by_first_letter {
  static char key(const sample_view& taken) { return taken.task().comm[0]; }
  static std::string label(const sample_view& taken) { return {key(taken)}; }
};

}  // namespace

TEST_CASE_METHOD(two_programs, "A call tree takes a policy as a table does") {
  CHECK(lines_of(call_tree(data(), per_process)) ==
        strings{"1  /editor", "0 f0 0 40", "1 f2 40 40", "0 f1 0 30", "1 f3 30 30", "3  /shell",
                "0 f4 0 30", "1 f2 20 20", "1 f3 10 10"});
  CHECK(lines_of(call_tree(data(), by_first_letter{}, {.threshold = 50})) ==
        strings{"e", "0 f0 0 40", "1 f2 40 40", "s", "0 f4 0 30", "1 f2 20 20"});
}

TEST_CASE_METHOD(two_programs, "Folding recursion and showing inlined frames are parameters") {
  const auto in_library = [](const dataset& all) {
    return dataset{all | ranges::views::filter(where("image=lib"))};
  };
  CHECK(lines_of(call_tree(in_library(data({.inlines = inlined_frames::shown})), {},
                           {.recursive_calls = recursion::kept})) ==
        strings{"", "0 f0 0 40", "1 f2 0 40", "2 helper 40 40", "0 f4 0 20", "1 f2 0 20",
                "2 f2 20 20"});
  CHECK(lines_of(call_tree(in_library(data()), {}, {tree_direction::bottom_up})) ==
        strings{"", "0 f2 60 60", "1 f0 40 0", "1 f4 20 0"});
}

TEST_CASE_METHOD(two_programs, "A call graph takes a policy too") {
  CHECK(arcs_of(call_graph(data(), per_library)) ==
        strings{"/editor  /lib: f0>f2 40", "[kernel]  [kernel]: f1>f3 30",
                "[kernel]  [kernel]: f4>f3 10", "/shell  /lib: f4>f2 20",
                "/shell  /lib: f2>f2 20"});
  CHECK(call_graph(data(), per_kernel).size() == 4);
}

TEST_CASE_METHOD(two_programs, "Stored arcs join a graph, and only a filter chooses among them") {
  const stack_id arc = names.add(names.add(stack_id::empty, {shell, {750}}), {shell, {850}});
  names.arcs.push_back(
      {.stack = arc, .task = names.add(task{3, 3, "sh", shell}), .event = cycles, .weight = 5});
  const dataset all = data();
  CHECK(std::ranges::count(arcs_of(call_graph(all)), ": f7>f8 5") == 1);
  CHECK(call_graph(all).at(0).amount.weight == 100);
  CHECK(dataset{all.samples()}.arcs().size() == 1);
  CHECK(data({.filter = {{where("comm=sh")}}}).arcs().size() == 1);
  CHECK(data({.filter = {{where("comm=ed")}}}).arcs().empty());
  CHECK_THROWS_WITH(call_graph(all | ranges::views::filter(where("comm=sh"))),
                    Contains("stored arcs"));
}

TEST_CASE_METHOD(two_programs, "Probed calls are chosen by a filter too, and never by a view") {
  const stack_id call = names.add(names.add(stack_id::empty, {shell, {450}}), {library, {200}});
  detail::catalog_access::calls(names) = {{call, names.add(task{3, 3, "sh", shell}), 12},
                                          {call, names.add(task{4, 4, "ls", shell}), 5}};
  CHECK(probed_calls(data()).rows.at(0).times.calls == 17);
  CHECK(probed_calls(data({.filter = {{where("comm=ls")}}})).rows.at(0).callers.at("f4").calls ==
        5);
  const dataset all = data();
  CHECK_THROWS_WITH(probed_calls(all | ranges::views::filter(where("comm=sh"))),
                    Contains("probed calls"));
}

TEST_CASE("A comparison of datasets finds the function that got slower") {
  diff_runs runs;
  CHECK_THROWS_AS(runs.compare(), error);
  for (const diff_side side : {diff_side::base, diff_side::changed}) {
    two_programs made;
    for (int i = 0; i < (side == diff_side::base ? 4000 : 8000); ++i)
      made.add({1, 1, "ed", made.editor}, 0, {{made.editor, {i < 3000 ? 550U : 650U}}}, 25);
    runs.add(side, made.data(), "run");
    CHECK_THROWS_WITH(runs.add(side, made.data({.inlines = inlined_frames::shown}), "other"),
                      Contains("inlined"));
  }
  const diff_report report = runs.compare();
  CHECK(report.functions.at(0).name == "f6");
  CHECK(report.functions[0].self.outcome == verdict::slower);
  CHECK(report.functions[0].self.percent() == Approx(400));
  CHECK(report.regressions(200) == strings{"f6 by 400.0%"});
  CHECK_THAT(text_from([&](auto& out) { write_diff(out, report, table_format::csv); }),
             Contains("\nf6,/editor,slower,25000.0000,125000.0000,400.0000,"));
}

TEST_CASE_METHOD(two_programs, "Lines from a table of one's own are annotated without a binary") {
  const annotation made = annotate(data());
  REQUIRE(made.files.size() == 2);
  CHECK(made.files[0].name == "main.c");
  CHECK(made.files[0].lines.at(21).own[0].weight == 60);
  CHECK(made.files[0].lines.at(20).inlined[0].weight == 40);
  CHECK(made.files[1].lines.at(3).own[0].percent_of(made.total[0]) == 40);
}

TEST_CASE_METHOD(two_programs, "Tables are written as text, CSV and JSON") {
  const dataset all = data();
  const auto as = [&](table_format format) {
    return text_from([&](auto& out) {
      write_table(out, all, aggregate(all, by::pid & by_first_letter{}), {"pid", "letter"},
                  {format});
    });
  };
  CHECK(as(table_format::text) ==
        "samples  weight  percent  pid  letter\n      2      70  70.0000    1  e\n      2      30  "
        "30.0000    3  s\n");
  CHECK(as(table_format::csv) ==
        "pid,letter,samples,weight,percent\n1,e,2,70,70.0000\n3,s,2,30,30.0000\n");
  CHECK_THAT(as(table_format::json),
             Contains(R"({"pid":1,"letter":"e","samples":2,"weight":70,"percent":70.0},)") &&
                 Contains("too few samples"));
  CHECK_THROWS_WITH(
      text_from([&](auto& out) { write_table(out, all, aggregate(all, per_process), {"pid"}); }),
      Contains("a title for each"));
  CHECK_THROWS_WITH(text_from([&](auto& out) {
                      write_table(out, all, aggregate(all, per_process), {"app", "pid"});
                    }),
                    Contains("is not a number"));
  CHECK_THROWS_WITH(jsonl_writer{"/dev/null"}.add(all), Contains("buckets"));
  CHECK_THAT(text_from([&](auto& out) {
               write_trees(out, all, call_tree(all, by::comm), {table_format::csv});
             }),
             Contains("\n20.0000,20.0000,1,cycles,sh,1,/lib,f2\n"));
}

TEST_CASE_METHOD(two_programs, "OProfile's separation and merging choose the policies") {
  names.info.separate_cpus = names.info.separate_threads = true;
  const dataset all = data();
  CHECK(opcore::oprofile::columns_of(all, {}).size() == 4);
  CHECK(opcore::oprofile::columns_of(all, {.cpus = true}).size() == 3);
  CHECK(opcore::oprofile::columns_of(all, {.cpus = true, .threads = true}).size() == 2);
  opcore::oprofile::table_options style;
  style.header = false;
  style.merged = opcore::oprofile::merging::parse({"all"});
  CHECK(text_from([&](auto& out) { opcore::oprofile::write_images(out, all, style); }) ==
        "        2 60.0000 lib\n        2 40.0000 \n");
}

TEST_CASE_METHOD(two_programs, "Every export takes a source of one's own, or an empty view of it") {
  const dataset all = data({.keep = {.times = true}});
  CHECK(text_from([&](auto& out) {
          write_folded(out, all | ranges::views::filter(where("tid=2")));
        }) == "ed;f1;f3 1\n");
  const auto write_page = [](const output& out, const dataset& from) {
    return write_html(out, from);
  };
  for (const auto& [write, sign] : {std::pair{&write_pprof, "\x1f\x8b"},
                                    {write_callgrind, ") f4\n"},
                                    {write_speedscope, "\"f4\""},
                                    {write_firefox, "\"f4\""},
                                    {write_flame_graph, ">f4<"},
                                    {+write_page, "<script"}}) {
    const auto exporter = write;
    CHECK_THAT(text_from([&](auto& out) { exporter(out, all); }), Contains(sign));
    CHECK_FALSE(text_from([&](auto& out) {
                  exporter(out, all | ranges::views::filter(where("tid=9")));
                }).empty());
  }
}

TEST_CASE_METHOD(two_programs,
                 "An export of an opened profile has no arguments unless they are asked for") {
  names.info.command = "/editor --token hunter2";
  const temporary_file recording{""};
  write_recording(recording.path, source, table);
  const auto exported = [&](const open_options& options) {
    return text_from([&](auto& out) {
      write_callgrind(out, load(open(recording.path, options), recorded_symbols{}));
    });
  };
  CHECK_THAT(exported({}),
             Contains("cmd: /editor\n") && Contains(") f4\n") && !Contains("hunter2"));
  CHECK_THAT(exported({.arguments = true}), Contains("hunter2"));
}

TEST_CASE_METHOD(two_programs, "A recording keeps the lines of one's own table, and is read once") {
  const temporary_file recording{""};
  write_recording(recording.path, source, table);
  profile opened = open(recording.path);
  CHECK(describe(aggregate(load(opened, symbolizer{}, {.inlines = inlined_frames::shown}),
                           by::symbol & by::line)
                     .top(2)) == strings{"f3  21 40", "helper  3 40"});
  CHECK_THROWS_WITH(load(opened, symbolizer{}), Contains("read already"));
  const dataset flat = load(open(recording.path, {.stacks = false}), symbolizer{});
  CHECK_THROWS_WITH(call_tree(flat), Contains("opened without its stacks"));
  CHECK_THROWS_WITH(flat.stack_summary(), Contains("stacks"));
  CHECK_THROWS_WITH(opcore::oprofile::profile_input{}.load({}, {}), Contains("no input"));
}

TEST_CASE("One symbolizer serves sources whose ids mean different binaries") {
  symbolizer symbols;
  for (const bool is_missing : {true, false, true}) {
    memory_source source;
    const auto file = detail::elf_file::open("/proc/self/exe");
    const image_id code = source.catalog().add(
        is_missing ? image{.path = "/absent", .build_id = "00"}
                   : image{.path = std::filesystem::read_symlink("/proc/self/exe"),
                           .build_id = file->build_id()});

    source.add(
        {.stack = source.catalog().add(stack_id::empty, {code, *file->to_offset(file->entry())}),
         .event = source.catalog().add(event{})});
    CHECK(aggregate(load(source, symbols), by::symbol)[0].label().starts_with('[') == is_missing);
  }
}

}  // namespace report_test
