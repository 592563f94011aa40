#pragma once

#include <list>
#include <opcore/base/progress.hpp>
#include <opcore/perf/off_cpu.hpp>
#include <opcore/perf/record_queue.hpp>
#include <opcore/sources/perf_data/directory.hpp>
#include <opcore/sources/perf_data/record_stream.hpp>

namespace opcore::detail::perf_data {

/// Reads the kernel's records from a perf.data file or directory, in order of time.
///
/// perf writes one CPU's buffer after another, so a round of them must be merged. Large rounds are
/// not held in memory: their blocks are only noted, and read again when their time has come.
class ordered_records {
 public:
  /// Takes the records up to a time from the queue.
  using releaser = std::function<void(record_queue&, std::uint64_t)>;

  ordered_records(const input_file& input, header& head, catalog& catalog, bool with_stacks,
                  releaser release)
      : input_{input},
        header_{head},
        catalog_{catalog},
        with_stacks_{with_stacks},
        release_{std::move(release)} {
    if (header_.has_parts.value_or(true)) open_parts();
  }

  /// Reads one block, and releases what it can. False once all has been released.
  bool advance() {
    if (again_) {
      read_again();
    } else if (!has_read_main_) {
      read_main();
    } else if (!parts_.empty()) {
      read_earliest_part();
    } else {
      release_(queue_, ~std::uint64_t{0});
      return false;
    }
    return true;
  }

 private:
  /// Beyond this, blocks are put off. Compressed ones cannot be, as each needs those before it.
  static constexpr std::size_t most_held = 8 * limit::mebibyte;

  /// One ring buffer's file in a directory.
  struct part {
    explicit part(std::string path) : name{std::move(path)} {}

    std::string name;
    file data = file::open_regular(name);
    record_stream stream{{data, {{0, data ? data.size() : 0}}}, false};
    std::uint64_t reached = 0;  ///< The latest time that has been read from it.
  };

  struct noted_block {
    std::uint64_t earliest = 0;
    file_range place;
  };

  /// How much of each sample is needed; 0 for all.
  [[nodiscard]] std::size_t sample_head() const {
    std::size_t longest = 0;
    for (const event_table::entry& each : header_.events.entries()) {
      if (with_stacks_ || !head_suffices(each.attr) || is_off_cpu(each.name)) return 0;
      longest = std::max(longest, head_size(each.attr));
    }
    return longest;
  }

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
      if (signature::is_perf_data(parts_.back().data.read_at(0, 8))) parts_.pop_back();
    }
    if (header_.has_parts && paths.rbegin()->first >= paths.size())
      catalog_.warn(
          {"some of the files data.0, data.1 and so on are missing beside " + input_.name(),
           "Copy the whole directory again."});
  }

  void read_main() {
    const bool puts_off = parts_.empty() && queue_.bytes_held() >= most_held;
    std::optional<std::uint64_t> earliest;
    has_read_main_ = !read_block(main_, input_.name(), [&](record raw, bool is_in_buffer) {
      if (raw.type() == finished_round) return end_round(!earliest && put_off_.empty());
      if (raw.type() >= first_user_record) return add_user_record(raw);
      if (!puts_off || !is_in_buffer) return enqueue(raw, is_in_buffer);
      earliest = std::min(earliest.value_or(~std::uint64_t{0}), time_if_sound(raw));
    });
    note_progress("reading", main_.position(), header_.data_end);
    if (earliest) put_off_.push_back({*earliest, main_.last_block().from});
    if (has_read_main_ && parts_.empty() && !put_off_.empty()) due_ = ~std::uint64_t{0};
    if (due_) start_again();
  }

  /// A record may be older than others of its round, but not than those of two rounds back.
  void end_round(bool is_all_queued) {
    if (!parts_.empty()) return;
    const std::uint64_t limit = std::exchange(round_limit_, latest_);
    if (is_all_queued) return release_(queue_, limit);
    due_ = limit;
  }

  void start_again() {
    std::ranges::stable_sort(put_off_, {}, &noted_block::earliest);
    std::vector<file_range> ranges;
    for (const noted_block& each : put_off_)
      if (each.earliest <= *due_) ranges.push_back(each.place);
    if (ranges.empty()) return release_(queue_, *std::exchange(due_, std::nullopt));
    next_release_ = 0;
    again_.emplace(block_reader{input_.data(), std::move(ranges), sample_head_}, true);
    again_->skip_compressed();
  }

  void read_again() {
    const bool goes_on = read_block(*again_, input_.name(), [&](record raw, bool is_in_buffer) {
      if (raw.type() < first_user_record) enqueue(raw, is_in_buffer);
    });
    if (!goes_on) {
      again_.reset();
      std::erase_if(put_off_, [&](const noted_block& each) { return each.earliest <= *due_; });
      return release_(queue_, *std::exchange(due_, std::nullopt));
    }
    // Each release merges all that waits, so it waits for a fair share of new records.
    if (next_release_-- != 0) return;
    release_(queue_, put_off_[again_->last_block().range].earliest);
    next_release_ = queue_.bytes_held() / (8 * limit::mebibyte) * 8;
  }

  /// Each part is in order of time, so none has anything left before the least that all have
  /// reached.
  void read_earliest_part() {
    const auto next = std::ranges::min_element(parts_, {}, &part::reached);
    if (next->reached != 0) release_(queue_, next->reached - 1);
    latest_ = next->reached;
    const bool goes_on = read_block(next->stream, next->name, [&](record raw, bool is_in_buffer) {
      if (raw.type() < first_user_record) return enqueue(raw, is_in_buffer);
      if (raw.type() != finished_round) add_user_record(raw);
    });
    next->reached = latest_;
    if (!goes_on) parts_.erase(next);
  }

  /// False at the end of the stream.
  template <class Take>
  bool read_block(record_stream& from, const std::string& name, Take take) {
    bool goes_on = false;
    try {
      goes_on = from.read_block([&](record raw, bool is_in_buffer) {
        try {
          take(raw, is_in_buffer);
        } catch (const malformed&) {
          ++catalog_.counters[counter::damaged_records];
        }
      });
    } catch (const malformed& damage) {
      catalog_.warn(
          {fmt::format("{} cannot be read past byte {}: {}", name, from.position(), damage.cause()),
           "The report covers the records before that."});
    }
    queue_.keep(from.last_block().buffer);
    return goes_on;
  }

  void add_user_record(record raw) {
    if (raw.type() <= last_user_record) return header_.add(raw);
    ++catalog_.counters[counter::unknown_records];
  }

  [[gnu::always_inline]] const perf_event_attr& writer_of(record raw) {
    const event_table::entry* writer = header_.events.writer_of(raw);
    if (writer == nullptr) throw malformed{"a record of an undeclared event"};
    return writer->attr;
  }

  [[gnu::always_inline]] std::uint64_t time_of(record raw) {
    const std::uint64_t time = event_table::time_of(raw, writer_of(raw));
    // Without times, and for what perf made up about running processes, the file's order stands.
    if (time == ~std::uint64_t{0}) return 0;
    latest_ = std::max(latest_, time);
    return time;
  }

  /// Damage is counted when the record is read again.
  std::uint64_t time_if_sound(record raw) try {
    return is_known_kernel_record(raw.type()) ? time_of(raw) : latest_;
  } catch (const malformed&) {
    return latest_;
  }

  [[gnu::always_inline]] void enqueue(record raw, bool is_in_buffer) {
    if (!is_known_kernel_record(raw.type())) {
      ++catalog_.counters[counter::unknown_records];
    } else if (is_in_buffer) {
      queue_.add(time_of(raw), raw);
    } else {
      enqueue_copy(raw);
    }
  }

  [[gnu::noinline]] void enqueue_copy(record raw) {
    const std::uint64_t time = time_of(raw);
    const perf_event_attr& writer = writer_of(raw);
    if (raw.type() != PERF_RECORD_SAMPLE || (writer.sample_type & PERF_SAMPLE_STACK_USER) == 0)
      return queue_.add_copy(time, raw.size(), [&](std::string& to) { to += raw.whole(); });
    const sample_record sampled = decode_sample(raw, writer, true);
    queue_.add_copy(time, raw.size(), [&](std::string& to) {
      append_compacted(to, raw, sampled, with_stacks_ ? raw.size() : 0);
    });
  }

  const input_file& input_;
  header& header_;
  catalog& catalog_;
  bool with_stacks_;
  releaser release_;
  std::size_t sample_head_ = sample_head();
  record_stream main_{{input_.data(), {{header_.data_start, header_.data_end}}, sample_head_},
                      true};
  bool has_read_main_ = false;
  std::list<part> parts_;
  record_queue queue_;
  std::uint64_t latest_ = 0;
  std::uint64_t round_limit_ = 0;
  std::vector<noted_block> put_off_;
  std::optional<std::uint64_t> due_;    // What to release, once the blocks up to it are queued.
  std::optional<record_stream> again_;  // Of the blocks that were put off and are due.
  std::size_t next_release_ = 0;        // In so many blocks.
};

}  // namespace opcore::detail::perf_data
