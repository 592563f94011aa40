#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <opcore/model/catalog.hpp>
#include <opcore/model/recording_info.hpp>
#include <opcore/perf/event_names.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

inline bool is_clock(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/// An event that counts nothing, and is there only for the records of mappings and threads.
inline bool is_dummy(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
}

/// The model's view of a kernel event.
inline event describe_event(const perf_event_attr& attr, std::string name) {
  event described{.name = std::move(name),
                  .unit = is_clock(attr) ? weight_unit::nanoseconds : weight_unit::count,
                  .period = attr.freq != 0 ? 0 : attr.sample_period,
                  .frequency = attr.freq != 0 ? attr.sample_freq : 0,
                  .samples_kernel = attr.exclude_kernel == 0,
                  .samples_user = attr.exclude_user == 0};
  if (const generic_event* known = generic_event_for(attr))
    described.description = known->description;
  // The kernel turns a clock's frequency into a fixed period.
  if (described.is_clock() && described.frequency != 0)
    described.period = 1'000'000'000 / described.frequency;
  if ((attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0)
    described.stacks = stack_method::frame_pointers;
  if ((attr.sample_type & PERF_SAMPLE_STACK_USER) != 0) described.stacks = stack_method::unwound;
  return described;
}

/// Tells which event wrote a record, and so how the record is laid out.
class event_table {
 public:
  /// What the recorder opened an event for.
  enum class purpose : std::uint8_t {
    samples,
    reserve,
    mappings,
    exit_times,
    switches,
    switch_stacks,
    wake_ups,
    waker_stacks,
    thread_ids,
    probe
  };

  struct entry {
    perf_event_attr attr{};
    std::string name{};
    std::optional<event_id> event{};  ///< Its place in the catalog, once it has one.
    purpose serves = purpose::samples;
    bool is_off_cpu = false;
    std::size_t probe = 0;  ///< Which of the probes' events it is.
  };

  entry& add(const perf_event_attr& attr) {
    entry& added = entries_.emplace_back(entry{.attr = attr});
    only_ = entries_.size() == 1 ? &added : nullptr;
    return added;
  }
  void add_id(std::uint64_t id, entry& owner) { by_id_[id] = &owner; }

  std::deque<entry>& entries() { return entries_; }

  entry* with_id(std::uint64_t id) {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }

  /// Null if the record names an event that was never declared.
  entry* writer_of(record raw) {
    if (only_ != nullptr || entries_.empty()) return only_;
    // Records that perf makes up for processes that already ran carry the id 0.
    const std::uint64_t id = id_of(raw);
    entry* found = id == 0 ? nullptr : with_id(id);
    if (found != nullptr) return found;
    return id == 0 || raw.type() != PERF_RECORD_SAMPLE ? &entries_.front() : nullptr;
  }

  /// 0 if the record has no time.
  static std::uint64_t time_of(record raw, const perf_event_attr& attr) {
    const std::uint64_t type = attr.sample_type;
    if ((type & PERF_SAMPLE_TIME) == 0) return 0;
    if (raw.type() == PERF_RECORD_SAMPLE)
      return word(raw, type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    if (attr.sample_id_all == 0) return 0;
    return word_from_end(raw, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                      PERF_SAMPLE_IDENTIFIER));
  }

  /// For a record that is no sample; -1 if it does not say.
  static std::int32_t cpu_of(record raw, const perf_event_attr& attr) {
    if (attr.sample_id_all == 0 || (attr.sample_type & PERF_SAMPLE_CPU) == 0) return -1;
    return static_cast<std::int32_t>(word_from_end(raw, attr.sample_type & PERF_SAMPLE_IDENTIFIER));
  }

 private:
  /// Without a flag for the processor, `std::popcount` is a call.
  static std::size_t count_of(std::uint64_t fields) {
    std::size_t count = 0;
    for (; fields != 0; fields &= fields - 1) ++count;
    return count;
  }

  /// The word that follows one word for each bit of `fields`.
  static std::uint64_t word(record raw, std::uint64_t fields) {
    return byte_cursor{raw.body()}.seek(8 * count_of(fields)).u64();
  }

  static std::uint64_t word_from_end(record raw, std::uint64_t fields) {
    const auto back = 8 * (count_of(fields) + 1);
    return byte_cursor{raw.body()}.seek(raw.body().size() - back).u64();
  }

  /// All events of one recording keep their id in the same place.
  [[nodiscard]] std::uint64_t id_of(record raw) const {
    const perf_event_attr& attr = entries_.front().attr;
    const std::uint64_t type = attr.sample_type;
    const bool is_sample = raw.type() == PERF_RECORD_SAMPLE;
    if (!is_sample && attr.sample_id_all == 0) return 0;
    if ((type & PERF_SAMPLE_IDENTIFIER) != 0)
      return is_sample ? word(raw, 0) : word_from_end(raw, 0);
    if ((type & PERF_SAMPLE_ID) == 0) return 0;
    if (!is_sample) return word_from_end(raw, type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    return word(raw,
                type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
  }

  std::deque<entry> entries_;
  entry* only_ = nullptr;
  boost::unordered_flat_map<std::uint64_t, entry*> by_id_;
};

/// The counter of lost records, for the events of one purpose.
inline const char* loss_counter(event_table::purpose of) {
  switch (of) {
    case event_table::purpose::mappings: return counter::lost_mappings;
    case event_table::purpose::exit_times: return counter::lost_exit_times;
    case event_table::purpose::switches: return counter::lost_switches;
    case event_table::purpose::switch_stacks: return counter::lost_switch_stacks;
    case event_table::purpose::wake_ups:
    case event_table::purpose::waker_stacks:
    case event_table::purpose::thread_ids: return counter::lost_wake_ups;
    case event_table::purpose::probe: return counter::lost_probe_hits;
    default: return counter::lost_samples;
  }
}

}  // namespace opcore::detail
