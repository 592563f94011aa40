#pragma once

#include <opcore/sources/perf_data/header.hpp>

namespace opcore::detail::perf_data {

/// A range of a file that begins with a record.
struct file_range {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Whole records, with nothing between them.
struct block {
  std::string buffer;
  std::size_t size = 0;
  file_range from;
  std::size_t range = 0;  ///< Which of the reader's ranges that is in.
  std::string damage;     ///< Why nothing can be read after them; else empty.
};

/// Throws `malformed`.
inline bool starts_with_record(bytes data) {
  if (data.size() < record::header_size) return false;
  const std::size_t size = record{data.data()}.size();
  if (size < record::header_size) throw malformed{"a record is shorter than its header"};
  return size <= data.size();
}

/// Reads ranges of a file as blocks.
class block_reader {
 public:
  /// Of each sample, only `sample_head` bytes are kept, unless that is 0. A flat report then has
  /// far less to hold, and to fetch from the core that has read it.
  block_reader(const file& source, std::vector<file_range> ranges, std::size_t sample_head = 0)
      : source_{source}, ranges_{std::move(ranges)}, sample_head_{sample_head} {}

  [[nodiscard]] std::uint64_t position() const { return ranges_.front().start; }
  [[nodiscard]] std::uint64_t size() const {
    std::uint64_t sum = 0;
    for (const file_range& each : ranges_) sum += excess(each.end, each.start);
    return sum;
  }

  /// False at the end.
  bool read(block& into) {
    while (next_ < ranges_.size() && ranges_[next_].start >= ranges_[next_].end) ++next_;
    if (next_ == ranges_.size()) return false;
    file_range& left = ranges_[next_];
    into.buffer.resize(std::clamp<std::uint64_t>(left.end - left.start, 64, block_size));
    into.size = 0;
    into.from.start = left.start;
    into.range = next_;
    into.damage.clear();
    try {
      do append(left, into);
      while (left.start < left.end && into.size + block_size / 2 <= into.buffer.size());
    } catch (const malformed& damage) {
      into.damage = damage.cause();
      next_ = ranges_.size();
    }
    into.from.end = left.start;
    return true;
  }

 private:
  static constexpr std::size_t block_size = std::size_t{256} * 1024;

  /// Moves `left` on to the first record that has not been taken.
  void append(file_range& left, block& into) {
    const std::size_t wanted =
        std::min<std::uint64_t>(into.buffer.size() - into.size, left.end - left.start);
    // This one stays in the cache, unlike the buffers that go round.
    if (sample_head_ != 0) scratch_.resize(into.buffer.size());
    char* const start = sample_head_ != 0 ? scratch_.data() : &into.buffer[into.size];
    const bytes content{start, source_.read_at(left.start, start, wanted)};
    const std::uint64_t most = left.end - left.start;
    const std::size_t head = sample_head_;
    std::uint64_t done = 0;
    char* kept = &into.buffer[into.size];
    const auto finish = [&] {
      into.size = static_cast<std::size_t>(kept - into.buffer.data());
      left.start += done;
    };
    try {
      while (done < content.size() && starts_with_record(content.substr(done))) {
        const record raw{start + done};
        const std::size_t size = raw.size();
        done += size + std::min(trailing_size(raw), most - done - size);
        __builtin_prefetch(start + std::min<std::uint64_t>(done + 8 * size, content.size()));
        if (head != 0 && raw.type() == PERF_RECORD_SAMPLE && size > head) {
          kept = copy_head(raw, head, kept);
        } else {
          if (kept != raw.whole().data()) std::memmove(kept, raw.whole().data(), size);
          kept += size;
        }
      }
    } catch (const malformed&) {
      finish();
      throw;
    }
    if (done == 0) throw malformed{"it ends inside a record"};
    finish();
  }

  static char* copy_head(record raw, std::size_t head, char* to) {
    const char* from = raw.whole().data();
    for (std::size_t i = 0; i < head; i += 8) std::memcpy(to + i, from + i, 8);
    const auto size = static_cast<std::uint16_t>(head);
    std::memcpy(to + offsetof(perf_event_header, size), &size, sizeof size);
    return to + head;
  }

  /// Two kinds of record are followed by data that their size does not count.
  static std::uint64_t trailing_size(record raw) {
    if (raw.type() == auxtrace) return byte_cursor{raw.body()}.u64();
    return raw.type() == header_tracing_data ? byte_cursor{raw.body()}.u32() : 0;
  }

  const file& source_;
  std::vector<file_range> ranges_;  // What is left of each.
  std::size_t next_ = 0;
  std::size_t sample_head_;
  std::string scratch_;
};

}  // namespace opcore::detail::perf_data
