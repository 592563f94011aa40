// The user's own code, and the shapes of trees, on sources that are in memory.
#include <opcore/core.hpp>

#include "support.hpp"

namespace own_code_test {

using namespace opcore;
using strings = std::vector<std::string>;

namespace {

/// A frame: its image and function, and its source from the innermost.
struct code {
  std::string path;
  std::string function;
  std::vector<source_location> lines{};
};

struct made_up_profile {
  memory_source source;
  std::vector<code> places;

  [[nodiscard]] std::optional<symbol> find_symbol(const image& /*owner*/, file_offset at) const {
    return symbol{places.at(at.value).function, at, 1};
  }
  [[nodiscard]] std::vector<source_location> find_lines(const image& /*owner*/,
                                                        file_offset at) const {
    return places.at(at.value).lines;
  }

  /// From the outermost frame, whose image is the program.
  void add(const std::vector<code>& frames, std::uint64_t weight = 1) {
    catalog& all = source.catalog();
    if (all.event_count() == 0) all.add(event{.name = "cycles"});
    const auto image_of = [&](const code& each) {
      return all.add(image{.kind = each.path == "kernel" ? image_kind::kernel : image_kind::file,
                           .path = each.path});
    };
    stack_id stack{};
    for (const code& each : frames) {
      places.push_back(each);
      stack = all.add(stack, frame{image_of(each), {places.size() - 1}});
    }
    source.add(
        {.stack = stack, .task = all.add(task{1, 1, "p", image_of(frames[0])}), .weight = weight});
  }

  dataset data(const load_options& options = {}) {
    source.rewind();
    return load(source, *this, options);
  }

  strings own(const load_options& options = {}) {
    strings labels;
    for (const row& each : aggregate(data(options), by::own_symbol & by::own_line))
      labels.push_back(each.label());
    return labels;
  }

  /// Each node as "DEPTH NAME INCLUSIVE", and ":LINE" if it has one.
  strings nodes(const tree_options& options) {
    strings lines;
    const auto trees = call_tree(data({.inlines = inlined_frames::shown}), {}, options);
    for (const tree_node& each : trees.at(0).nodes)
      lines.push_back(fmt::format("{} {} {}{}", each.depth, each.function.name(),
                                  each.inclusive.value_or(each.self).weight,
                                  each.call_line != 0 ? fmt::format(":{}", each.call_line) : ""));
    return lines;
  }
};

const char* const libc = "/usr/lib/x86_64-linux-gnu/libc.so.6";

code own_line(const std::string& function, std::uint32_t line) {
  return {"/work/app", function, {{"", "/work/a.cpp", line}}};
}

code through_headers(const std::string& function, std::uint32_t line) {
  return {"/work/app",
          function,
          {{"copy", "/usr/include/c++/12/algo.h", 1},
           {"insert", "/usr/include/c++/12/vector", 2},
           {"", "/work/a.cpp", line}}};
}

}  // namespace

TEST_CASE_METHOD(made_up_profile, "Own code is the innermost that is not the system's") {
  add({own_line("main", 5),
       through_headers("rank", 31),
       {libc, "memmove", {{"", "./string/move.S", 7}}},
       {"kernel", "fault"}},
      6);
  add({own_line("main", 6),
       {"/work/app",
        "std::sort",
        {{"compare", "/work/a.cpp", 9}, {"", "/usr/include/c++/12/algo.h", 3}}}},
      5);
  add({own_line("main", 7), {"/work/app", "malloc"}}, 4);  // From a static library.
  add({own_line("main", 8), {"/work/libmine.so", "helper"}}, 3);
  add({own_line("main", 9),
       {"/work/app", "serde::parse", {{"", "/home/u/.cargo/registry/src/serde/de.rs", 1}}}},
      2);
  add({{"/work/app", "_start"}, {libc, "exit"}}, 1);
  CHECK(own() == strings{"rank  /work/a.cpp:31", "compare  /work/a.cpp:9", "main  /work/a.cpp:7",
                         "helper  [no line]", "main  /work/a.cpp:9",
                         "[no own code]  [no own code]"});
  CHECK(own({.own = {"libc.so*"}}).at(1) == "memmove  ./string/move.S:7");
  CHECK(own({.own = {"serde"}}).at(1) == "serde::parse  /home/u/.cargo/registry/src/serde/de.rs:1");

  const dataset missed = data({.own = {"nowhere"}});
  CHECK(aggregate(missed, by::own_symbol).size() == 1);
  CHECK(std::ranges::count(missed.warnings(), "no sampled source file or image matches --own",
                           &notice::text) == 1);
}

TEST_CASE_METHOD(made_up_profile, "An installed program is own code unless it runs the user's") {
  add({{"/usr/bin/tool", "main"}, {"/usr/bin/tool", "deflate"}, {libc, "read"}}, 3);
  add({{"/usr/bin/python3", "eval"},
       {"/work/fast.so", "kernel_of_mine"},
       {"/usr/bin/python3", "alloc"}},
      2);
  add({{"/usr/bin/python3", "eval"}}, 1);
  CHECK(own() ==
        strings{"deflate  [no line]", "kernel_of_mine  [no line]", "[no own code]  [no own code]"});
}

TEST_CASE_METHOD(made_up_profile, "Go's and Rust's libraries are known without their paths") {
  add({{"/work/go", "main.work", {{"", "/work/m.go", 4}}},
       {"/work/go", "sort.Slice", {{"", "/opt/sdk/src/sort/s.go", 1}}}},
      2);
  add({{"/work/rs", "<app::T as core::fmt::Debug>::fmt"},
       {"/work/rs", "<alloc::vec::Vec<T> as app::Mine>::go"}},
      1);
  CHECK(own() ==
        strings{"main.work  /work/m.go:4", "<app::T as core::fmt::Debug>::fmt  [no line]"});
}

TEST_CASE_METHOD(made_up_profile, "A tree folds, focuses and gives the lines of its calls") {
  const code start{"/work/app", "_start"};
  add({start,
       {libc, "start_main"},
       own_line("main", 5),
       through_headers("rank", 31),
       {libc, "move"}},
      6);
  add({start,
       {libc, "start_main"},
       own_line("main", 6),
       own_line("rank", 32),
       own_line("rank", 33),
       {libc, "move"}},
      3);
  add({start, {libc, "start_main"}, {libc, "exit"}}, 1);

  CHECK(nodes({.folds_library = true}) == strings{"0 main 9", "1 rank 9", "2 insert 6", "3 move 6",
                                                  "2 move 3", "0 _start 1", "1 start_main 1",
                                                  "2 exit 1"});
  CHECK(nodes({.depth = 2}) == strings{"0 _start 10", "1 start_main 10"});
  CHECK(nodes({.focus = "rank"}) ==
        strings{"0 rank 9", "1 insert 6", "2 copy 6", "3 move 6", "1 move 3"});
  CHECK(nodes({.threshold = 50, .focus = "exit"}) == strings{"0 exit 1"});
  CHECK(nodes({.focus = "main", .depth = 3, .call_sites = true}) ==
        strings{"0 main 9", "1 rank 6:5", "2 insert 6:31", "1 rank 3:6", "2 move 3:33"});
  CHECK(nodes({.direction = tree_direction::bottom_up,
               .focus = "rank",
               .depth = 2,
               .call_sites = true}) == strings{"0 rank 9", "1 main 6:5", "1 main 3:6"});
  CHECK_THROWS_WITH(nodes({.focus = "rang"}), Contains("no sampled function is called 'rang'"));
}

TEST_CASE_METHOD(made_up_profile, "Filters take a name as it is shown") {
  add({own_line("void a::f<std::map<int> >()", 1)}, 4);
  add({own_line("void a::f<std::vector<std::map<int> > >()", 2)}, 2);
  add({own_line("x::T::run(int)", 3)}, 1);
  const auto weight_of = [&](const std::string& name) {
    std::uint64_t sum = 0;
    for (const dataset chosen = data({.filter = {.functions = {{name}}}});
         const sample_view& each : chosen)
      sum += each.amount().weight;
    return sum;
  };
  CHECK(weight_of("a::f<map>") == 4);
  CHECK(weight_of("a::f<vector>") == 2);
  CHECK(weight_of("a::f<vector<map>>") == 2);
  CHECK(weight_of("a::f") == 6);
  CHECK(weight_of("T::run") == 1);
  CHECK_THROWS(weight_of("run"));
}

}  // namespace own_code_test
