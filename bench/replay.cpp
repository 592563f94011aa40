// opcore_replay PERF_DATA CPUS: the most samples a second that one recorder takes without shedding.
// A thread stands in for the kernel, and writes the file's samples into a ring for each CPU.
#include <iostream>
#include <opcore/record/capture/record_router.hpp>
#include <opcore/record/capture/ring_reader.hpp>
#include <opcore/sources/perf_data/record_stream.hpp>

namespace {

using namespace opcore;
using namespace opcore::detail;

constexpr std::uint64_t second = 1'000'000'000;
constexpr std::int32_t first_pid = 5'000'000;  // Above any real one.
constexpr std::size_t ring_size = std::size_t{4} << 20U;

struct recorded {
  explicit recorded(const std::string& path) : input{path} {
    perf_data::record_stream records{{input.data(), {{head.data_start, head.data_end}}}, true};
    auto& only = head.events.entries().front();
    only.event = event_id{};
    const auto take = [&](record raw, bool /*is_in_buffer*/) {
      if (raw.type() == PERF_RECORD_MMAP2) mappings.push_back(decode_mapping(raw, 0, only.attr));
      if (raw.type() != PERF_RECORD_SAMPLE || raw.cpu_mode() != PERF_RECORD_MISC_USER) return;
      if (only.attr.sample_stack_user == 0)
        samples.emplace_back(raw.whole());
      else
        append_compacted(samples.emplace_back(), raw, decode_sample(raw, only.attr, true),
                         raw.size());
    };
    for (bool has_more = true; has_more;) has_more = records.read_block(take);
    if (samples.empty()) throw error{"has no samples of user code", path};
  }

  input_file input;
  catalog names;
  perf_data::header head{input, names};
  std::vector<mapping_record> mappings;
  std::vector<std::string> samples;
};

/// Each CPU runs a process of its own.
class pretended_kernel {
 public:
  explicit pretended_kernel(int cpus) {
    for (int cpu = 0; cpu < cpus; ++cpu) {
      auto mappings = make_ring(page_size());
      rings.cpus.push_back({cpu, make_ring(ring_size), std::move(mappings), nullptr});
      controls_.push_back(latest_control_);
    }
  }

  /// False if a ring has overflowed.
  bool run(const std::vector<std::string>& samples, std::uint64_t rate, std::uint64_t length) {
    const int bell = rings.cpus.front().samples->descriptor();
    const perf_event_mmap_page& first = *controls_.front();
    std::size_t written = 0;
    for (const std::uint64_t start = now(); now() < start + length; ::usleep(1000)) {
      for (const std::size_t due = (now() - start) * rate / second; written < due; ++written)
        if (!write(written % controls_.size(), samples[written % samples.size()])) return false;
      // A real ring wakes its reader after about as many samples.
      eventfd_t ignored = 0;
      const bool is_due = first.data_head - __atomic_load_n(&first.data_tail, __ATOMIC_ACQUIRE) >
                          16 * samples.back().size();
      is_due ? ::eventfd_write(bell, 1) : ::eventfd_read(bell, &ignored);
    }
    return true;
  }

  ring_set rings;

 private:
  std::unique_ptr<ring> make_ring(std::size_t size) {
    void* memory = ::mmap(nullptr, page_size() + size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    latest_control_ = static_cast<perf_event_mmap_page*>(memory);
    return std::make_unique<ring>(file{::eventfd(0, EFD_NONBLOCK)}, memory, size);
  }

  bool write(std::size_t cpu, bytes sample) {
    perf_event_mmap_page& control = *controls_[cpu];
    std::uint64_t head = control.data_head;
    if (head + sample.size() - __atomic_load_n(&control.data_tail, __ATOMIC_ACQUIRE) > ring_size)
      return false;
    // perf's samples have the thread and the time after the header and the address.
    const std::uint64_t pid = first_pid + cpu;
    const auto own = std::bit_cast<std::array<char, 16>>(std::array{pack(pid, pid), now()});
    char* data = reinterpret_cast<char*>(&control) + page_size();
    for (const bytes part :
         {sample.substr(0, 16), bytes{own.data(), own.size()}, sample.substr(32)}) {
      part.substr(part.copy(data + head % ring_size, ring_size - head % ring_size))
          .copy(data, bytes::npos);
      head += part.size();
    }
    __atomic_store_n(&control.data_head, head, __ATOMIC_RELEASE);
    return true;
  }

  perf_event_mmap_page* latest_control_ = nullptr;
  std::vector<perf_event_mmap_page*> controls_;
};

/// Whether two seconds at that rate are all unwound, named and encoded, soon after they end.
bool keeps_up(recorded& source, pretended_kernel& kernel, std::uint64_t rate) {
  event_table& events = source.head.events;
  recording_segment segment{
      {}, {describe_event(events.entries().front().attr, "")}, events, now(), ""};
  for (const auto& each : kernel.rings.cpus)
    for (mapping_record mapped : source.mappings) {
      mapped.pid = mapped.tid = first_pid + each.cpu;
      segment.builder.map_user(mapped);
    }
  record_router router{events, nullptr};
  ring_reader reader{kernel.rings, events, nullptr};
  bool has_shed = false;
  std::uint64_t next_flush = 0;
  const auto take_rounds = [&] {
    for (ring_reader::round& each : reader.take()) {
      for (std::string& block : each.blocks) router.enqueue(block, false, segment.catalog);
      reader.give_back(std::move(each.blocks));
      router.release(each.complete_until, segment, nullptr, nullptr);
      has_shed = has_shed || each.shed_stacks != 0 || !each.shed.empty();
    }
    segment.code.name_frames();
    if (now() < next_flush) return;
    segment.flush();
    next_flush = now() + second / 2;
  };
  const auto play = [&](std::uint64_t at_rate, std::uint64_t length) {
    auto writer =
        std::async(std::launch::async, [&] { return kernel.run(source.samples, at_rate, length); });
    for (pollfd ready{reader.descriptor(), POLLIN, 0};
         writer.wait_for(std::chrono::seconds{0}) != std::future_status::ready; take_rounds())
      ::poll(&ready, 1, 10);
    return writer.get();
  };
  play(20'000, second / 4);  // Loads the binaries' tables.
  const std::uint64_t start = now();
  const bool has_fitted = play(rate, 2 * second);
  reader.stop();
  take_rounds();
  if (segment.catalog.counted(counter::damaged_records) != 0) throw error{"records were damaged"};
  return has_fitted && !has_shed && now() - start < 2 * second + second / 10;
}

}  // namespace

int main(int count, char** words) try {
  const int cpus = count == 3 ? parse_number<int>(words[2]).value_or(0) : 0;
  if (cpus <= 0) throw error{"usage: opcore_replay PERF_DATA CPUS"};
  recorded source{words[1]};
  pretended_kernel kernel{cpus};
  std::uint64_t taken = 16'000;
  std::uint64_t refused = 4'096'000;
  if (!keeps_up(source, kernel, taken)) throw error{"even the lowest rate is too high"};
  while (refused > taken + taken / 10) {
    const auto middle = static_cast<std::uint64_t>(std::sqrt(taken * refused)) / 1000 * 1000;
    (keeps_up(source, kernel, middle) ? taken : refused) = middle;
  }
  std::cout << taken << '\n';
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
