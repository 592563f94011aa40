#pragma once

#include <opcore/base/io/read_ahead.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/sources/perf_data/header.hpp>

namespace opcore::detail::perf_data {

/// Cuts the data section into records, in file order, and unpacks compressed ones.
class record_stream {
 public:
  /// Of many streams, none should have a thread and buffers to read ahead.
  record_stream(const file& source, std::uint64_t start, std::uint64_t end, bool reads_ahead)
      : position_{start},
        end_{end},
        blocks_{
            [&source, start, end](block& into) mutable { return load(source, start, end, into); },
            reads_ahead ? end - std::min(start, end) : 0} {}

  /// Calls `visit(record, is_in_buffer)` for each record of the next block. False once there are no
  /// more. Throws `malformed`.
  template <class Visit>
  bool read_block(Visit visit) {
    if (!blocks_.next(block_)) return false;
    note_progress("reading", position_, end_);
    walk(block_, position_, end_, [&](record raw) {
      if (raw.type() != compressed && raw.type() != compressed_padded) return visit(raw, true);
      unpack(raw, visit);
    });
    return true;
  }

  /// Holds the last block. The caller may take it, or swap it for another.
  std::string& buffer() { return block_.buffer; }
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  struct block {
    std::string buffer;
    std::size_t size = 0;
  };

  /// Reads from `position`, and moves it to the first record that is not whole in the block.
  static bool load(const file& source, std::uint64_t& position, std::uint64_t end, block& into) {
    if (position >= end) return false;
    into.buffer.resize(std::clamp<std::uint64_t>(end - position, 64, 256 * 1024UL));
    into.size = source.read_at(position, into.buffer.data(),
                               std::min<std::uint64_t>(into.buffer.size(), end - position));
    try {
      walk(into, position, end, [](record /*raw*/) {});
    } catch (const malformed&) {
      position = end;  // `read_block` meets the same damage, after the records before it.
    }
    return true;
  }

  template <class Visit>
  static void walk(const block& whole, std::uint64_t& position, std::uint64_t end, Visit visit) {
    const bytes content{whole.buffer.data(), whole.size};
    const std::uint64_t start = position;
    while (position - start < content.size()) {
      const bytes rest = content.substr(position - start);
      if (!starts_with_record(rest)) break;
      const record raw{rest.data()};
      __builtin_prefetch(rest.data() + std::min<std::size_t>(rest.size(), 8 * raw.size()));
      visit(raw);
      position += raw.size();
      position += std::min(trailing_size(raw), end - position);
    }
    if (position == start) throw malformed{"it ends inside a record"};
  }

  static bool starts_with_record(bytes data) {
    if (data.size() < record::header_size) return false;
    const std::size_t size = record{data.data()}.size();
    if (size < record::header_size) throw malformed{"a record is shorter than its header"};
    return size <= data.size();
  }

  /// Two kinds of record are followed by data that their size does not count.
  static std::uint64_t trailing_size(record raw) {
    if (raw.type() == auxtrace) return byte_cursor{raw.body()}.u64();
    return raw.type() == header_tracing_data ? byte_cursor{raw.body()}.u32() : 0;
  }

  /// All compressed records form one zstd stream, and a record may span two of them.
  template <class Visit>
  void unpack(record raw, Visit& visit) {
    byte_cursor in{raw.body()};
    unpacker_.feed(raw.type() == compressed ? in.rest() : in.take(in.u64()), [&](bytes plain) {
      // Stack copies are mostly unfilled, and compress far better than anything else.
      if (limit::expands_too_far(position_ + raw.size(), unpacked_bytes_ += plain.size(), 4000))
        throw malformed{"it grows more than 4000 times as it is decompressed"};
      bytes rest = unpacked_.append(plain);
      for (; starts_with_record(rest); rest.remove_prefix(record{rest.data()}.size()))
        visit(record{rest.data()}, false);
      unpacked_.erase(0, unpacked_.size() - rest.size());
    });
  }

  std::uint64_t position_;
  std::uint64_t end_;
  block block_;
  read_ahead<block> blocks_;
  zstd_stream unpacker_;
  std::string unpacked_;
  std::uint64_t unpacked_bytes_ = 0;
};

}  // namespace opcore::detail::perf_data
