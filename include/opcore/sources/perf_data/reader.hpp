#pragma once

#include <list>
#include <opcore/perf/record_queue.hpp>
#include <opcore/perf/sample_builder.hpp>
#include <opcore/sources/perf_data/directory.hpp>
#include <opcore/sources/perf_data/record_stream.hpp>

namespace opcore::detail::perf_data {

inline bool recognises(bytes start) { return signature::is_perf_data(start); }

/// The `SampleSource` for perf.data. `Code` is made from the catalog, the header, the input and
/// any further arguments; its `name_generated_code` sees each batch.
template <CodeReader Code>
class reader {
 public:
  template <class... Arguments>
  reader(input_file input, opcore::catalog& catalog, bool with_stacks,
         const Arguments&... arguments)
      : input_{std::move(input)},
        catalog_{catalog},
        with_stacks_{with_stacks},
        code_{catalog, header_, input_, arguments...} {
    if (header_.has_parts.value_or(true)) open_parts();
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

  /// One ring buffer's file in a directory.
  struct part {
    explicit part(std::string path) : name{std::move(path)} {}

    std::string name;
    file data = file::open_regular(name);
    record_stream stream{data, 0, data ? data.size() : 0, false};
    std::uint64_t reached = 0;  ///< The latest time that has been read from it.
  };

  void open_parts() {
    const auto paths = parts_beside(input_.name());
    if (paths.empty() && header_.has_parts)
      throw error{
          "keeps its samples in the files data.0, data.1 and so on, which are not beside it",
          input_.name(), "Name the whole directory that perf record --threads wrote."};
    for (const auto& [number, path] : paths) {
      if (!parts_.emplace_back(path).data)
        throw error{errno_text(errno), path, "Read it as its owner, or with sudo."};
      // A recording of its own, which only has such a name.
      if (recognises(parts_.back().data.read_at(0, 8))) parts_.pop_back();
    }
    if (header_.has_parts && paths.rbegin()->first >= paths.size())
      catalog_.warn(
          {"some of the files data.0, data.1 and so on are missing beside " + input_.name(),
           "Copy the whole directory again."});
  }

  void fill() {
    while (builder_.samples().empty() && !at_end_) {
      if (!has_read_main_) {
        has_read_main_ = !read_block(stream_, input_.name());
      } else if (!parts_.empty()) {
        read_earliest_part();
      } else {
        at_end_ = true;
        release(~std::uint64_t{0});
        builder_.finish();
      }
    }
  }

  /// Each part is in order of time, so none has anything left before the least that all have
  /// reached.
  void read_earliest_part() {
    const auto next = std::ranges::min_element(parts_, {}, &part::reached);
    if (next->reached != 0) release(next->reached - 1);
    block_reached_ = next->reached;
    const bool goes_on = read_block(next->stream, next->name);
    next->reached = block_reached_;
    if (!goes_on) parts_.erase(next);
  }

  /// False at the end of the stream.
  bool read_block(record_stream& from, const std::string& name) {
    bool goes_on = false;
    try {
      const bool may_borrow = queue_.bytes_held() < most_borrowed;
      goes_on = from.read_block(
          [&](record raw, bool is_in_buffer) { take(raw, is_in_buffer && may_borrow); });
    } catch (const malformed& damage) {
      catalog_.warn(
          {fmt::format("{} cannot be read past byte {}: {}", name, from.position(), damage.cause()),
           "The report covers the records before that."});
    }
    queue_.keep(from.buffer());
    return goes_on;
  }

  void take(record raw, bool borrows) try {
    if (raw.type() == finished_round) {
      // A record may be older than others of its round, but not than those of two rounds back.
      if (parts_.empty()) release(std::exchange(round_limit_, queue_.latest()));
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
    block_reached_ = std::max(block_reached_, time);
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
    for (auto& each : header_.events.entries())
      if (!each.event) declare(each);
    if (catalog_.info.format.empty()) catalog_.info = header_.info;
    builder_.tracker().host = header_.info.host;
    queue_.release(limit, [&](record raw, std::uint64_t time) { builder_.add(raw, time); });
  }

  void declare(event_table::entry& added) {
    const std::string name = added.name.empty() ? name_from_attributes(added.attr) : added.name;
    event described = describe_event(added.attr, name);
    added.is_off_cpu = is_off_cpu(name);
    if (added.is_off_cpu) {
      described = off_cpu_event(stack_method::frame_pointers);
      builder_.keeps_exited = true;
    }
    const std::string common = without_kind_of_core(name);
    if (std::ranges::any_of(header_.events.entries(), [&](const event_table::entry& other) {
          return common != name && other.name != name && without_kind_of_core(other.name) == common;
        }))
      described.name = common;
    // Each kind of core counts its twins by itself, so that the nth of each are one event.
    const std::uint64_t core_in_config =
        generic_event_for(added.attr) != nullptr ? added.attr.config >> 32U : 0;
    const std::string core = described.name != name && !added.is_off_cpu
                                 ? name.substr(0, name.find('/'))
                                 : std::to_string(core_in_config);
    added.event = event_adders_[core].add(catalog_, described);
  }

  input_file input_;
  opcore::catalog& catalog_;
  bool with_stacks_;
  header header_{input_, catalog_};
  Code code_;
  record_stream stream_{input_.data(), header_.data_start, header_.data_end, true};
  bool has_read_main_ = false;
  std::list<part> parts_;
  std::uint64_t block_reached_ = 0;
  record_queue queue_;
  std::uint64_t round_limit_ = 0;
  std::map<std::string, event_adder> event_adders_;  // By kind of core.
  sample_builder<Code> builder_{catalog_, header_.events, code_, with_stacks_};
  bool at_end_ = false;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::perf_data
