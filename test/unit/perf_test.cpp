#include <opcore/base/byte_writer.hpp>
#include <opcore/perf/record_queue.hpp>
#include <opcore/perf/sample_builder.hpp>
#include <random>

#include "support.hpp"

namespace perf_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

struct no_code {
  static void identify(image& /*found*/, const mapping_record& /*mapped*/) {}
  static void on_mapped(image_id /*id*/, const mapping_record& /*mapped*/) {}
  static stack_end unwind(const user_state& /*user*/, const address_space& /*space*/,
                          std::vector<frame>& /*frames*/) {
    return stack_end::complete;
  }
};

std::string make_record(std::uint32_t type, unsigned misc, const byte_writer& body) {
  const perf_event_header header{type, static_cast<std::uint16_t>(misc),
                                 static_cast<std::uint16_t>(8 + body.size())};
  return byte_writer{}.write(header).append(body.data()).data();
}

struct machine {
  catalog names;
  event_table events;
  no_code code;
  sample_builder<no_code> builder{names, events, code, true};

  machine() {
    perf_event_attr attr{};
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    events.add(attr).event = names.add(event{});
  }

  void add(std::uint32_t type, unsigned misc, const byte_writer& body) {
    builder.add(record{make_record(type, misc, body).data()}, 1);
  }
  void fork(int child, int parent) {
    add(PERF_RECORD_FORK, 0, byte_writer{}.write(std::array{child, parent, child, parent}));
  }
  void exec(int pid, bytes comm) {
    add(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
        byte_writer{}.write(std::array{pid, pid}).append(comm));
  }
  void map(int pid, std::uint64_t start, const std::string& path) {
    builder.map_user({.pid = pid, .start = {start}, .length = 100, .path = path});
  }
  void take(int pid, std::uint64_t ip, unsigned mode = PERF_RECORD_MISC_USER) {
    add(PERF_RECORD_SAMPLE, mode, byte_writer{}.write(ip).write(std::array{pid, pid}));
  }

  std::string last() {
    const sample& taken = builder.samples().back();
    return names[taken.task].comm + " " + names[names[taken.task].app].path + " " +
           spelled(names, taken.stack);
  }
};

}  // namespace

TEST_CASE("An address space agrees with a table of every byte") {
  std::mt19937 dice{1};
  address_space space;
  std::array<std::optional<frame>, 200> model;
  for (std::uint32_t step = 0; step < 1000; ++step) {
    const std::uint64_t start = dice() % 150;
    const std::uint64_t end = start + dice() % 50;
    const bool maps = dice() % 4 != 0;
    maps ? space.map({{start}, {end}, image_id{step}, {1000}}) : space.unmap({start}, {end});
    for (auto at = start; at < end; ++at)
      model.at(at) =
          maps ? std::optional{frame{image_id{step}, {1000 + at - start}}} : std::nullopt;
    std::array<std::optional<frame>, 200> found;
    for (std::uint64_t at = 0; at < found.size(); ++at) found.at(at) = space.locate({at});
    REQUIRE((found == model));
  }
}

TEST_CASE_METHOD(machine,
                 "Fork copies mappings, exec clears them, and a reused pid starts afresh") {
  exec(1, "sh");
  map(1, 1000, "/sh");
  fork(2, 1);
  map(1, 2000, "/late");
  take(2, 1005);
  CHECK(last() == "sh /sh /sh+5");
  take(2, 2005);
  CHECK(last() == "sh /sh [unknown]+2005");
  exec(2, "ls");
  map(2, 3000, "/ls");
  take(2, 1005);
  CHECK(last() == "ls /ls [unknown]+1005");
  fork(2, 1);
  take(2, 2005);
  CHECK(last() == "sh /sh /late+5");
}

TEST_CASE_METHOD(machine, "Each fork has generated code of its own, also at inherited addresses") {
  map(1, 1000, "//anon");
  fork(2, 1);
  map(2, 2000, "//anon");
  fork(3, 2);
  for (const auto [pid, address] :
       {std::array{1, 1000}, {2, 1000}, {2, 2000}, {3, 1000}, {3, 2000}}) {
    take(pid, address);
    CHECK(names[names[names.leaf(builder.samples().back().stack)].image].pid == pid);
  }
}

TEST_CASE_METHOD(machine, "Kernel time during exec belongs to the new program") {
  exec(1, "ls");
  take(1, 7, PERF_RECORD_MISC_KERNEL);
  map(1, 1000, "/ls");
  REQUIRE(builder.samples().size() == 1);
  CHECK(last() == "ls /ls [kernel]+7");
}

TEST_CASE_METHOD(machine, "A record that is too short is counted") {
  add(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, byte_writer{}.write(1));
  CHECK(builder.samples().empty());
  CHECK(names.counted(counter::damaged_records) == 1);
}

TEST_CASE("The queue releases records by time, and equal times as they came") {
  std::mt19937 dice{2};
  record_queue queue;
  std::vector<std::pair<std::uint64_t, int>> expected;
  std::vector<std::pair<std::uint64_t, int>> found;
  const auto collect = [&](record raw, std::uint64_t time) {
    found.emplace_back(time, load<int>(raw.body().data()));
  };
  for (int i = 0; i < 5000; ++i) {
    const std::uint64_t round = static_cast<std::uint64_t>(i) / 100 * 100;
    expected.emplace_back(round + 1 + dice() % 250, i);
    std::string made = make_record(1, 0, byte_writer{}.write(i).append(std::string(500, 'x')));
    if (dice() % 2 == 0) {
      queue.add_copy(expected.back().first, made.size(), [&](std::string& to) { to += made; });
    } else {
      queue.add(expected.back().first, record{made.data()});
      queue.keep(made);
    }
    std::ranges::fill(made, 0);
    if (i % 100 == 99) queue.release(round + 100, collect);
  }
  queue.release(~std::uint64_t{0}, collect);
  std::ranges::sort(expected);
  CHECK((found == expected));
}

TEST_CASE("A mapping's build id is believed only if its event asked for one, or perf wrote it") {
  const auto decode = [](const byte_writer& identity, std::uint64_t time, unsigned asked) {
    byte_writer body;
    body.write(std::array{7, 7}).write(std::array<std::uint64_t, 3>{4096, 4096, 0});
    body.append(identity.data()).write(std::uint64_t{0}).append("/bin/sh");
    perf_event_attr attr{};
    attr.build_id = asked & 1U;
    return decode_mapping(
        record{make_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, body).data()}, time,
        attr);
  };
  const auto build_id = [](std::uint32_t size) {
    return byte_writer{}.write(size).append(std::string(20, '\xab'));
  };
  // The first two are SCSI disks, whose major number looks like the size of a short id.
  for (const std::uint32_t disk : {8U, 16U, 254U, 259U, 0U}) {
    const mapping_record damaged =
        decode(byte_writer{}.write(std::array{disk, 1U}).write(std::array{1234UL, 5UL}), 99, 0);
    CHECK(damaged.build_id.empty());
    CHECK(damaged.device == makedev(disk, 1));
    CHECK(damaged.inode == 1234);
  }
  CHECK(decode(build_id(8), 99, 1).build_id == "abababababababab");
  CHECK(decode(build_id(8), 0, 0).build_id == "abababababababab");
  CHECK(decode(build_id(20), 99, 0).build_id.size() == 40);
}

}  // namespace perf_test
