#pragma once

#include <opcore/perf/record_queue.hpp>
#include <opcore/perf/sample_builder.hpp>
#include <opcore/sources/perf_data/record_stream.hpp>

namespace opcore::detail::perf_data {

inline bool recognises(bytes start) { return signature::is_perf_data(start); }

/// The `SampleSource` for perf.data. `Code` is made from the catalog, the header, the input and
/// any further arguments; its `name_generated_code` sees each batch.
template <CodeReader Code>
class reader {
 public:
  template <class... Arguments>
  reader(input_file input, opcore::catalog& names, bool with_stacks, const Arguments&... arguments)
      : input_{std::move(input)},
        catalog_{names},
        with_stacks_{with_stacks},
        code_{names, header_, input_, arguments...} {
    // In pipe mode the events are known only once the first records have been read.
    fill();
    if (header_.events.entries().empty())
      throw error{"ends before it declares any event", input_.name(), "Copy or record it again."};
  }

  opcore::catalog& catalog() { return catalog_; }

  std::span<const sample> next_batch() {
    fill();
    batch_.clear();
    std::swap(batch_, builder_.samples());
    code_.name_generated_code(batch_, builder_.origin());
    return batch_;
  }

 private:
  /// Beyond this, as in a file without rounds, waiting samples lose the unused part of their
  /// stacks.
  static constexpr std::size_t most_borrowed = 16 * limit::mebibyte;

  void fill() {
    while (builder_.samples().empty() && !at_end_) {
      try {
        const bool may_borrow = queue_.bytes_held() < most_borrowed;
        at_end_ = !stream_.read_block(
            [&](record raw, bool is_in_buffer) { take(raw, is_in_buffer && may_borrow); });
        queue_.keep(stream_.buffer());
      } catch (const malformed& damage) {
        at_end_ = true;
        catalog_.warn({fmt::format("{} cannot be read past byte {}: {}", input_.name(),
                                   stream_.position(), damage.cause()),
                       "The report covers the records before that."});
      }
      if (!at_end_) continue;
      release(~std::uint64_t{0});
      builder_.finish();
    }
  }

  void take(record raw, bool borrows) try {
    if (raw.type() == finished_round) {
      // A record may be older than others of its round, but not than those of two rounds back.
      release(std::exchange(round_limit_, queue_.latest()));
    } else if (raw.type() > last_user_record) {
      ++catalog_.counters[counter::unknown_records];
    } else if (raw.type() >= first_user_record) {
      header_.add(raw);
    } else {
      enqueue(raw, borrows);
    }
  } catch (const malformed&) {
    ++catalog_.counters[counter::damaged_records];
  }

  void enqueue(record raw, bool borrows) {
    if (!is_known_kernel_record(raw.type())) return builder_.add(raw, 0);
    const event_table::entry* writer = header_.events.writer_of(raw);
    if (writer == nullptr) throw malformed{"a record of an undeclared event"};
    std::uint64_t time = event_table::time_of(raw, writer->attr);
    // Without times, and for what perf made up about running processes, the file's order stands.
    if (time == ~std::uint64_t{0}) time = 0;
    if (borrows) return queue_.add(time, raw);
    if (raw.type() != PERF_RECORD_SAMPLE ||
        (writer->attr.sample_type & PERF_SAMPLE_STACK_USER) == 0)
      return queue_.add_copy(time, raw.size(), [&](std::string& to) { to += raw.whole(); });
    const sample_record sampled = decode_sample(raw, writer->attr, true);
    queue_.add_copy(time, raw.size(), [&](std::string& to) {
      append_compacted(to, raw, sampled, with_stacks_ ? raw.size() : 0);
    });
  }

  void release(std::uint64_t limit) {
    for (auto& each : header_.events.entries()) {
      if (each.event) continue;
      const std::string name = each.name.empty() ? name_from_attributes(each.attr) : each.name;
      each.event = event_adder_.add(catalog_, describe_event(each.attr, name));
    }
    if (catalog_.info.format.empty()) catalog_.info = header_.info;
    builder_.tracker().host = header_.info.host;
    queue_.release(limit, [&](record raw, std::uint64_t time) { builder_.add(raw, time); });
  }

  input_file input_;
  opcore::catalog& catalog_;
  bool with_stacks_;
  header header_{input_, catalog_};
  Code code_;
  record_stream stream_{input_.data(), header_.data_start, header_.data_end};
  record_queue queue_;
  std::uint64_t round_limit_ = 0;
  event_adder event_adder_;
  sample_builder<Code> builder_{catalog_, header_.events, code_, with_stacks_};
  bool at_end_ = false;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::perf_data
