#pragma once

#include <opcore/base/io/read_ahead.hpp>
#include <opcore/sources/opcore/chunk.hpp>
#include <opcore/sources/opcore/sample_columns.hpp>

namespace opcore::detail::native {

/// Reads, checks, decompresses and decodes a list of chunks, ahead of their use.
class chunk_loader {
 public:
  chunk_loader(const file& source, std::vector<chunk_place> chunks)
      : source_{source},
        chunks_{std::move(chunks)},
        ahead_{[this](loaded& into) { return load(into); }, plain_size()} {}

  /// Null after the last one.
  const chunk_place* next() { return ahead_.next(current_) ? current_.place : nullptr; }

  /// Of the chunk that `next` gave. Throws `malformed`.
  bytes payload() { return checked().payload; }
  /// The same for a chunk of samples, with the file's own ids.
  std::span<sample> samples() { return checked().samples; }

 private:
  struct loaded {
    const chunk_place* place = nullptr;
    std::string payload;
    std::vector<sample> samples;
    std::string damage;
  };

  loaded& checked() {
    if (!current_.damage.empty()) throw malformed{current_.damage};
    return current_;
  }

  [[nodiscard]] std::uint64_t plain_size() const {
    std::uint64_t sum = 0;
    for (const chunk_place& each : chunks_) sum += each.header.plain_size;
    return sum;
  }

  bool load(loaded& into) {
    if (loaded_ == chunks_.size()) return false;
    into.place = &chunks_[loaded_++];
    into.damage.clear();
    try {
      into.payload = into.place->read(source_);
      if (into.place->header.type() == type::samples) decode_samples(into.payload, into.samples);
    } catch (const malformed& damage) {
      into.damage = damage.cause();
    }
    return true;
  }

  const file& source_;
  std::vector<chunk_place> chunks_;
  std::size_t loaded_ = 0;
  loaded current_;
  read_ahead<loaded> ahead_;
};

}  // namespace opcore::detail::native
