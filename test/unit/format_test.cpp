#include <opcore/sources/opcore/reader.hpp>
#include <opcore/sources/opcore/writer.hpp>
#include <random>

#include "support.hpp"

namespace format_test {

using namespace opcore;
using namespace opcore::detail;
using strings = std::vector<std::string>;

namespace {

/// Everything about a sample, without the ids that only its catalog knows.
std::string spelled(const catalog& names, const sample& taken) {
  const task& thread = names[taken.task];
  const frame leaf = names[names.leaf(taken.stack)];
  const symbol* named = names[leaf.image].symbol_at(leaf.offset);
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}", ::spelled(names, taken.stack),
                     named != nullptr ? named->name : "", thread.pid, thread.comm,
                     names[thread.app].build_id, names[taken.event].name, taken.cpu, taken.time,
                     taken.count, taken.weight, index(taken.mode), index(taken.state), taken.lasts);
}

/// A segment written in several flushes, each of which defines more.
std::string random_segment(unsigned seed, strings& expected) {
  std::mt19937_64 dice{seed};
  catalog names;
  native::writer out{names};
  for (int flush = 0; flush < 3; ++flush) {
    const std::string tag = std::to_string(dice() % 1000);
    const event_id kind = names.add(event{.name = "event" + tag});
    const image_id owner = names.add(image{.path = "/a b\n\xff" + tag, .build_id = tag});
    const symbol named{"function" + tag, {0}, 2};
    names.add(owner, named);
    std::vector<sample> batch(10);
    for (sample& each : batch) {
      each = {{},
              names.add(task{static_cast<int>(dice() % 3) - 1, 5, tag, owner}),
              kind,
              static_cast<int>(dice() % 4) - 1,
              dice() >> dice() % 64,
              1 + dice() % 3,
              dice(),
              cpu_mode(dice() % 2),
              thread_state(dice() % 4),
              dice() % 2 == 0};
      for (auto depth = 1 + dice() % 4; depth > 0; --depth)
        each.stack = names.add(each.stack, {owner, {dice() % 4}});
      expected.push_back(spelled(names, each));
    }
    names.counters["things"] += 10;
    out.add(batch, {{owner, named}});
  }
  out.finish(1);
  return out.take();
}

strings read_all(const std::string& content, catalog& names) {
  native::reader source{input_file{temporary_file{content}.path}, names, true};
  strings found;
  for (std::span<const sample> batch; !(batch = source.next_batch()).empty();)
    for (const sample& each : batch) found.push_back(spelled(names, each));
  return found;
}

std::string chunk(bytes type) {
  byte_writer out;
  native::chunk_packer{}.append(out, type, "from the future");
  return out.data();
}

}  // namespace

static_assert(SampleSource<native::reader>);

TEST_CASE("What is written is read back, across segments") {
  const unsigned seed = GENERATE(1, 2, 3);
  strings expected;
  std::string content = native::file_header() + random_segment(seed, expected);
  content += random_segment(seed + 10, expected);
  catalog names;
  CHECK(read_all(content, names) == expected);
  CHECK(names.counted("things") == 60);
  CHECK(names.warnings.empty());
}

TEST_CASE("A recording cut at any byte gives a prefix of its samples, and a warning") {
  strings expected;
  const std::string content = native::file_header() + random_segment(1, expected);
  std::size_t most = 0;
  for (std::size_t size = native::file_header_size; size < content.size(); ++size) {
    catalog names;
    const strings found = read_all(content.substr(0, size), names);
    REQUIRE(found.size() >= std::exchange(most, found.size()));
    REQUIRE(found == strings{expected.begin(), expected.begin() + static_cast<long>(found.size())});
    REQUIRE(names.warnings.size() == 1);
  }
  CHECK(most == expected.size());
}

TEST_CASE("A flipped byte is noticed, and never gives a sample that was not recorded") {
  strings expected;
  const std::string content = native::file_header() + random_segment(2, expected);
  for (std::size_t at = native::file_header_size; at < content.size(); at += 3) {
    std::string damaged = content;
    damaged[at] ^= 0x10;
    catalog names;
    for (const std::string& each : read_all(damaged, names))
      REQUIRE(std::ranges::count(expected, each) == 1);
    REQUIRE_FALSE(names.warnings.empty());
  }
}

TEST_CASE("An unknown optional chunk is skipped, and a required one is refused by name") {
  strings expected;
  const std::string start = native::file_header() + random_segment(3, expected);
  catalog names;
  CHECK(read_all(start + chunk("xtra"), names) == expected);
  CHECK(names.counted(counter::unknown_chunks) == 1);
  CHECK_THROWS_WITH(read_all(start + chunk("XTRA"), names), Contains("'XTRA'"));
}

TEST_CASE("Signed numbers survive their encoding") {
  const std::int64_t value =
      GENERATE(as<std::int64_t>{}, 0, -1, 63, 64, -64, -65, INT64_MAX, INT64_MIN);
  CHECK(byte_cursor{byte_writer{}.signed_varint(value).data()}.signed_varint() == value);
}

}  // namespace format_test
