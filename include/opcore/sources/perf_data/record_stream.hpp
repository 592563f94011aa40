#pragma once

#include <opcore/sources/perf_data/header.hpp>

namespace opcore::detail::perf_data {

/// Cuts the data section into records, in file order, and unpacks compressed ones.
class record_stream {
 public:
  record_stream(const file& source, std::uint64_t start, std::uint64_t end)
      : source_{source}, position_{start}, end_{end} {}

  /// Visits the records of the next block. False once there are no more. Throws `malformed`.
  template <class Visit>
  bool read_block(Visit visit) {
    if (position_ >= end_) return false;
    const bytes block{buffer_.data(),
                      source_.read_at(position_, buffer_.data(),
                                      std::min<std::uint64_t>(buffer_.size(), end_ - position_))};
    const std::uint64_t start = position_;
    while (position_ - start < block.size()) {
      const auto raw = whole_record(block.substr(position_ - start));
      if (!raw) break;
      if (raw->type() == compressed || raw->type() == compressed_padded) {
        unpack(*raw, visit);
      } else {
        visit(*raw);
      }
      position_ += raw->size();
      position_ += std::min(trailing_size(*raw), end_ - position_);
    }
    if (position_ == start) throw malformed{"it ends inside a record"};
    return true;
  }

  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  static std::optional<record> whole_record(bytes data) {
    if (data.size() < record::header_size) return std::nullopt;
    const record raw{data.data()};
    if (raw.size() < record::header_size) throw malformed{"a record is shorter than its header"};
    return raw.size() <= data.size() ? std::optional{raw} : std::nullopt;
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
      while (const auto inner = whole_record(rest)) {
        visit(*inner);
        rest.remove_prefix(inner->size());
      }
      unpacked_.erase(0, unpacked_.size() - rest.size());
    });
  }

  const file& source_;
  std::uint64_t position_;
  std::uint64_t end_;
  std::string buffer_ = std::string(std::size_t{256} * 1024, '\0');
  zstd_stream unpacker_;
  std::string unpacked_;
  std::uint64_t unpacked_bytes_ = 0;
};

}  // namespace opcore::detail::perf_data
