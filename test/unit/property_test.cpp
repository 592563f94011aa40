// Properties that must hold for any profile, tried on random ones against naive models.
#include <fmt/ranges.h>

#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/base/byte_writer.hpp>
#include <opcore/base/io/read_ahead.hpp>
#include <opcore/model/memory_source.hpp>
#include <opcore/perf/path_index.hpp>
#include <opcore/reports/call_graph.hpp>
#include <opcore/reports/call_tree.hpp>
#include <opcore/symbols/perf_map.hpp>
#include <random>
#include <range/v3/view/reverse.hpp>
#include <set>

#include "support.hpp"

namespace property_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

/// Each 4 bytes are a function, with as many inlined calls as the offset within it.
struct nested_functions {
  static std::optional<symbol> find_symbol(const image& /*owner*/, file_offset at) {
    return symbol{"f" + std::to_string(at.value / 4), {at.value / 4 * 4}, 4};
  }
  static std::vector<source_location> find_lines(const image& /*owner*/, file_offset at) {
    std::vector<source_location> chain;
    for (std::uint32_t i = at.value % 4; i > 0; --i)
      chain.push_back({"inlined" + std::to_string(i % 2), "a.h", i});
    chain.push_back({"", "a.c", 9});
    return chain;
  }
};

/// Few functions and deep stacks, so that most stacks are recursive.
struct random_profile {
  explicit random_profile(unsigned seed) : inlines{inlined_frames(seed % 2)} {
    std::mt19937 dice{seed};
    catalog& known = source.catalog();
    const image_id program = known.add(image{.path = "/p"});
    const std::array events{known.add(event{.name = "a"}), known.add(event{.name = "b"})};
    for (int i = 0; i < 400; ++i) {
      const int tid = static_cast<int>(1 + dice() % 4);
      sample next{{},
                  known.add(task{tid / 2, tid, std::to_string(dice() % 2), program}),
                  events.at(dice() % 2),
                  static_cast<int>(dice() % 2),
                  dice() % 4'000'000'000,
                  1 + dice() % 3,
                  1 + dice() % 1000,
                  cpu_mode(dice() % 2),
                  thread_state(dice() % 3)};
      for (auto depth = 1 + dice() % 8; depth > 0; --depth)
        next.stack = known.add(next.stack, {program, {dice() % 3 * 5}});
      source.add(next);
      views.emplace_back(next, names);
      totals[next.event] += views.back().amount();
    }
  }

  dataset load(const granularity& keep = {}) {
    source.rewind();
    return opcore::load(source, table, {.keep = keep, .inlines = inlines});
  }

  memory_source source;
  nested_functions table;
  inlined_frames inlines;
  naming names{source.catalog(), any_symbol_table::of(table), inlines};
  std::vector<sample_view> views;
  std::map<event_id, tally> totals;
};

using counts = std::map<std::string, std::pair<std::uint64_t, std::uint64_t>>;

void add(counts& to, const std::string& label, const tally& more) {
  if (more.samples == 0) return;
  to[label].first += more.samples;
  to[label].second += more.weight;
}

}  // namespace

TEST_CASE("Every grouping adds up to the same totals, and folding changes no row") {
  const unsigned seed = GENERATE(1, 2);
  random_profile made{seed};
  for (const std::string_view name : key::spellings) {
    const std::string asked = name == "time" ? "time:1s" : std::string{name};
    granularity needs = granularity::flat();
    by::keys(asked).add_needs(needs);
    std::array<counts, 2> rows;
    std::map<event_id, tally> sums;
    for (const row& each : aggregate(made.views, by::keys(asked)))
      add(rows[0], each.event_name + each.label(), each.amount);
    for (const row& each : aggregate(made.load(needs), by::keys(asked))) {
      add(rows[1], each.event_name + each.label(), each.amount);
      sums[each.event] += each.amount;
    }
    CHECK((rows[0] == rows[1]));
    for (const auto& [id, total] : made.totals)
      CHECK(std::pair{sums[id].samples, sums[id].weight} == std::pair{total.samples, total.weight});
  }
}

TEST_CASE("An inclusive share never passes 100%") {
  random_profile made{GENERATE(1U, 2U, 3U, 4U)};
  const auto from = GENERATE(tree_direction::top_down, tree_direction::bottom_up);
  const auto trees = call_tree(made.load(), {}, {from});
  REQUIRE(trees.size() == 2);
  for (const tree& each : trees) {
    std::uint64_t most = 0;
    for (const tree_node& node : each.nodes)
      most = std::max(most, node.inclusive.value_or(node.self).weight);
    CHECK(most <= made.totals[each.event].weight);
    CHECK(most > made.totals[each.event].weight / 5);
  }
}

TEST_CASE("A tree that keeps recursion has each stack, and each stack is in one tree") {
  random_profile made{GENERATE(1U, 2U)};
  counts expected;
  for (const sample_view& each : made.views) {
    const auto stack = each.stack();
    add(expected,
        fmt::format("{} {} {}", each.event().name, each.raw().cpu,
                    fmt::join(stack.rbegin(), stack.rend(), ";")),
        each.amount());
  }
  counts found;
  for (const tree& each : call_tree(made.load(), per_cpu, {.recursive_calls = recursion::kept})) {
    std::vector<std::string> path;
    for (const tree_node& node : each.nodes) {
      path.resize(node.depth);
      path.push_back(node.function.name());
      add(found, fmt::format("{} {} {}", each.event_name, each.label(), fmt::join(path, ";")),
          node.self);
    }
  }
  CHECK((found == expected));
}

TEST_CASE("stack_contains agrees with a search of the stack") {
  random_profile made{GENERATE(1U, 2U)};
  for (const std::string name : {"f0", "f2", "inlined0", "absent"})
    for (const sample_view& each : made.views)
      REQUIRE(each.stack_contains(name) == (std::ranges::count(each.stack(), name) != 0));
}

TEST_CASE("An arc and a function have each sample whose stack holds them, once") {
  random_profile made{GENERATE(1U, 2U, 3U, 4U)};
  counts expected;
  for (const sample_view& each : made.views) {
    const auto stack = each.stack();
    std::set<std::string> arcs;
    for (std::size_t i = 1; i < stack.size(); ++i)
      arcs.insert(fmt::format("{} {}>{}", each.event().name, stack[i], stack[i - 1]));
    for (const std::string_view function : stack)
      arcs.insert(fmt::format("{} {}", each.event().name, function));
    for (const std::string& arc : arcs) add(expected, arc, each.amount());
  }
  counts found;
  for (const graph& each : call_graph(made.load(), per_thread)) {
    const auto name = [&](std::size_t at) { return each.nodes[at].function.name(); };
    for (const graph_arc& arc : each.arcs)
      add(found, fmt::format("{} {}>{}", each.event_name, name(arc.caller), name(arc.callee)),
          arc.amount);
    for (const graph_node& node : each.nodes)
      add(found, fmt::format("{} {}", each.event_name, node.function.name()), node.inclusive);
  }
  CHECK((found == expected));
}

TEST_CASE("Equal stacks, and only they, have equal ids") {
  std::mt19937 dice{1};
  catalog names;
  std::map<std::pair<stack_id, std::uint64_t>, stack_id> model;
  for (int i = 0; i < 2000; ++i) {
    stack_id stack{};
    for (auto depth = dice() % 8; depth > 0; --depth) {
      const std::uint64_t offset = dice() % 4;
      const stack_id expected =
          model.try_emplace({stack, offset}, stack_id(model.size() + 1)).first->second;
      stack = names.add(stack, {image_id::unknown, {offset}});
      REQUIRE(stack == expected);
    }
  }
}

TEST_CASE("A perf map agrees with a table of every byte") {
  std::mt19937 dice{GENERATE(1U, 2U, 3U)};
  perf_map map;
  std::array<std::vector<std::string>, 120> model;
  for (int line = 0; line < 40; ++line) {
    const std::uint64_t start = dice() % 100;
    const std::uint64_t size = dice() % 20;
    const std::string name = std::to_string(dice() % 6);
    map.add_lines(fmt::format("{:x} {:x} {}", start, size, name));
    for (std::uint64_t at = 0; at < model.size(); ++at) {
      auto& names = model.at(at);
      if (at - start < size && names.size() < 4 && std::ranges::count(names, name) == 0)
        names.push_back(names.size() == 3 ? "..." : name);
      const std::string list = join(names, " | ");
      REQUIRE(map.find({at}).value_or(symbol{}).name ==
              (names.size() > 1 ? "[ambiguous: " + list + "]" : list));
    }
  }
}

TEST_CASE("Numbers of each length survive their encoding, whatever follows them") {
  for (unsigned bits = 0; bits < 64; ++bits)
    for (const std::uint64_t value : {1UL << bits, (1UL << bits) - 1})
      for (const bytes after : {"", "\xff\xff\xff\xff", "\1\1\1"}) {
        const std::string stored = byte_writer{}.varint(value).append(after).data();
        byte_cursor in{stored};
        REQUIRE(in.varint() == value);
        REQUIRE(in.rest() == after);
      }
}

TEST_CASE("Reading ahead keeps the order, and a failure comes in its turn") {
  const std::uint64_t size = GENERATE(0UL, 1UL << 30U);
  const auto count_up = [next = 0](int& item) mutable {
    if (next == 5000) throw error{"enough"};
    item = next++;
    return true;
  };
  read_ahead<int> numbers{count_up, size};
  const read_ahead<int> abandoned{count_up, size};
  int item = 0;
  int expected = 0;
  while (expected < 5000 && numbers.next(item) && item == expected) ++expected;
  CHECK(expected == 5000);
  CHECK_THROWS_WITH(numbers.next(item), "enough");
}

TEST_CASE("a stack has one id, whether it is found by its hash or frame by frame") {
  std::mt19937_64 random{7};
  catalog known;
  std::array indexes{path_index{known}, path_index{known}};
  std::map<std::vector<std::uint64_t>, stack_id> ids;
  for (int i = 0; i < 20000; ++i) {
    path_index::path wanted;
    std::vector<std::uint64_t> key(1 + random() % 7);
    for (std::uint64_t& each : key) {
      each = random() % 6;
      wanted.frames.push_back({image_id(each % 2), file_offset{each / 2}});
    }
    stack_id found = stack_id::empty;
    if (const std::uint64_t way = random() % 8; way == 0) {
      for (const frame each : wanted.frames | ranges::views::reverse)
        found = known.add(found, each);
    } else {
      path_index& chosen = indexes[way == 1 ? 1 : 0];
      chosen.prepare(wanted);
      found = key.size() == 1 ? chosen.intern(wanted.frames[0]) : chosen.intern(wanted);
    }
    std::vector<frame> stored;
    for (stack_id at = found; at != stack_id::empty; at = known.caller(at))
      stored.push_back(known[known.leaf(at)]);
    REQUIRE(stored == wanted.frames);
    REQUIRE(ids.try_emplace(key, found).first->second == found);
  }
}

}  // namespace property_test
