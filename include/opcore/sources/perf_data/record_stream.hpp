#pragma once

#include <opcore/base/io/read_ahead.hpp>
#include <opcore/sources/perf_data/block_reader.hpp>

namespace opcore::detail::perf_data {

/// Cuts parts of a file into records, in file order, and unpacks compressed ones.
class record_stream {
 public:
  /// Of many streams, none should have a thread and buffers to read ahead.
  record_stream(block_reader blocks, bool reads_ahead)
      : position_{blocks.position()},
        blocks_{[blocks](block& into) mutable { return blocks.read(into); },
                reads_ahead ? blocks.size() : 0} {}

  /// Calls `visit(record, is_in_buffer)` for each record of the next block. False once there are no
  /// more. Throws `malformed`.
  template <class Visit>
  bool read_block(Visit visit) {
    if (!blocks_.next(block_)) return false;
    position_ = block_.from.end;
    const char* const end = block_.buffer.data() + block_.size;
    for (const char* at = block_.buffer.data(); at != end;) {
      const record raw{at};
      at += raw.size();
      __builtin_prefetch(at + std::min<std::size_t>(end - at, 8 * raw.size()));
      raw.type() != compressed&& raw.type() != compressed_padded ? visit(raw, true)
                                                                 : unpack(raw, visit);
    }
    if (!block_.damage.empty()) throw malformed{block_.damage};
    return true;
  }

  /// For blocks that are read a second time.
  void skip_compressed() { unpacks_ = false; }

  /// The caller may take its buffer, or swap that for another.
  block& last_block() { return block_; }
  /// How far the file has been read.
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  /// All compressed records form one zstd stream, and a record may span two of them.
  template <class Visit>
  [[gnu::noinline]] void unpack(record raw, Visit& visit) {
    if (!unpacks_) return;
    const auto after = block_.size - (raw.whole().data() - block_.buffer.data());
    position_ = block_.from.end - after;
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
    position_ = block_.from.end;
  }

  std::uint64_t position_;
  block block_;
  read_ahead<block> blocks_;
  bool unpacks_ = true;
  zstd_stream unpacker_;
  std::string unpacked_;
  std::uint64_t unpacked_bytes_ = 0;
};

}  // namespace opcore::detail::perf_data
