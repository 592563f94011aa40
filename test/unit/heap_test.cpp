#include <opcore/analysis/sample_view.hpp>
#include <opcore/record/heap/ledger.hpp>

#include "../../agent/heap/block_table.hpp"
#include "../../agent/heap/intervals.hpp"
#include "support.hpp"

namespace heap_test {

using namespace opcore;
using namespace opcore::detail;

TEST_CASE("A block is sampled with the chance that its weight assumes") {
  constexpr int draws = 200'000;
  for (const auto& [size, interval] : std::map<std::uint64_t, std::uint64_t>{
           {1, 2}, {16, 1000}, {3000, 1000}, {1ULL << 33U, 1ULL << 34U}}) {
    std::uint64_t random = size;
    int taken = 0;
    for (int i = 0; i < draws; ++i) taken += size >= hook::draw_gap(random, interval) ? 1 : 0;
    const double chance = -std::expm1(-static_cast<double>(size) / static_cast<double>(interval));
    CHECK(std::abs(taken - draws * chance) < 4.9 * std::sqrt(draws * chance * (1 - chance)));
  }
}

TEST_CASE("The table of sampled blocks forgets none, and invents none") {
  const auto table = std::make_unique<hook::block_table>();
  const std::vector<char> heap(1U << 20U);
  std::map<const char*, std::uint64_t> live;
  std::uint64_t random = 1;
  for (std::uint64_t number = 1; number < 100'000; ++number) {
    const char* block = &heap[hook::next_random(random) % 20'000 * 8];
    if (const auto found = live.extract(block)) {
      REQUIRE((!table->surely_lacks(block) && table->remove(block) == found.mapped()));
    } else {
      REQUIRE((table->surely_lacks(block) && table->insert(block, live[block] = number)));
    }
  }
}

TEST_CASE("The peak is unbiased, and its stated error holds in 95% of recordings") {
  constexpr int recordings = 300;
  constexpr std::uint64_t size = 100;
  constexpr std::uint64_t interval = 1000;
  constexpr std::uint64_t live = 1000;  // Blocks, which are replaced one by one.
  std::uint64_t random = 1;
  double sum = 0;
  double variance = 0;
  int misses = 0;
  for (int run = 0; run < recordings; ++run) {
    std::vector<sample> estimates;
    heap::ledger blocks{estimates, hook::next_random(random)};
    for (std::uint64_t number = 0; number < 10 * live; ++number) {
      blocks.free(1, number - live);
      if (size >= hook::draw_gap(random, interval))
        blocks.allocate(1, number, {.size = size, .interval = interval});
    }
    blocks.finish(true);
    tally peak;
    for (const sample& each : estimates)
      if (each.event == event_id(heap::measure::at_peak)) peak += tally_of(each);
    const double off = static_cast<double>(peak.weight) - size * live;
    sum += off;
    variance += peak.weight_squares;
    misses += std::abs(off) > peak.error(0) ? 1 : 0;
  }
  CHECK(std::abs(sum) < 4.9 * std::sqrt(variance));
  CHECK(misses < 0.05 * recordings + 4.9 * std::sqrt(0.05 * recordings));
}

}  // namespace heap_test
