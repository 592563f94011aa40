#pragma once

#include <opcore/base/io/read_ahead.hpp>
#include <opcore/sources/opcore/chunk.hpp>
#include <opcore/sources/opcore/sample_columns.hpp>

namespace opcore::detail::native {

/// A chunk that has been read, checked, decompressed and decoded.
struct loaded_chunk {
  chunk_place place;
  std::string payload;
  std::vector<sample> samples;  ///< With the file's own ids.
  std::string damage;

  void load(const file& source, const chunk_place& wanted) {
    place = wanted;
    damage.clear();
    try {
      payload = place.read(source);
      if (place.header.type() == type::samples) decode_samples(payload, samples);
    } catch (const malformed& found) {
      damage = found.cause();
    }
  }
};

/// The first chunks of a file, loaded before its turn. A small file has too few to be read ahead
/// chunk by chunk.
class early_chunks {
 public:
  /// It loads nothing of another format. Buffers of an earlier file are used again.
  void load(const std::string& path) {
    constexpr std::uint64_t most_bytes = std::uint64_t{512} * 1024;
    constexpr std::size_t most_chunks = 1024;
    count_ = 0;
    const file source = file::open_regular(path);
    if (!source || source.read_at(0, file_header_size) != file_header()) return;
    const std::uint64_t size = source.size();
    try {
      std::uint64_t bytes = 0;
      for (auto next = chunk_place::at(source, file_header_size, size);
           next && (bytes += next->header.plain_size) <= most_bytes && count_ < most_chunks;
           next = chunk_place::at(source, next->end(), size)) {
        if (count_ == chunks_.size()) chunks_.emplace_back();
        chunks_[count_++].load(source, *next);
      }
    } catch (const malformed&) {
      return;  // The file's reader will meet it too.
    }
  }

  /// Null if it is not here, or the file has changed.
  loaded_chunk* find(const chunk_place& wanted) {
    const std::span all = std::span{chunks_}.first(count_);
    const auto found = std::ranges::lower_bound(all, wanted.payload_at, {},
                                                [](auto& each) { return each.place.payload_at; });
    return found != all.end() && found->place == wanted ? &*found : nullptr;
  }

 private:
  std::vector<loaded_chunk> chunks_;
  std::size_t count_ = 0;
};

/// Loads a list of chunks, ahead of their use.
class chunk_loader {
 public:
  /// `early` may be null.
  chunk_loader(const file& source, std::vector<chunk_place> chunks, early_chunks* early)
      : source_{source}, chunks_{std::move(chunks)}, ready_{found_in(early)} {}

  /// Null after the last one.
  const chunk_place* next() {
    current_ = given_ < ready_.size() ? ready_[given_++]
               : ahead_.next(latest_) ? &latest_
                                      : nullptr;
    return current_ != nullptr ? &current_->place : nullptr;
  }

  /// Of the chunk that `next` gave. Throws `malformed`.
  bytes payload() { return checked().payload; }
  /// The same for a chunk of samples, with the file's own ids.
  std::span<sample> samples() { return checked().samples; }

 private:
  loaded_chunk& checked() {
    if (!current_->damage.empty()) throw malformed{current_->damage};
    return *current_;
  }

  std::vector<loaded_chunk*> found_in(early_chunks* early) const {
    std::vector<loaded_chunk*> found;
    for (const chunk_place& each : chunks_) {
      loaded_chunk* ready = early != nullptr ? early->find(each) : nullptr;
      if (ready == nullptr) break;
      found.push_back(ready);
    }
    return found;
  }

  [[nodiscard]] std::uint64_t bytes_to_load() const {
    std::uint64_t sum = 0;
    for (const chunk_place& each : std::span{chunks_}.subspan(loaded_))
      sum += each.header.plain_size;
    return sum;
  }

  bool load(loaded_chunk& into) {
    if (loaded_ == chunks_.size()) return false;
    into.load(source_, chunks_[loaded_++]);
    return true;
  }

  const file& source_;
  std::vector<chunk_place> chunks_;
  std::vector<loaded_chunk*> ready_;  // The first of them.
  std::size_t given_ = 0;
  std::size_t loaded_ = ready_.size();
  loaded_chunk latest_;
  loaded_chunk* current_ = nullptr;
  read_ahead<loaded_chunk> ahead_{[this](loaded_chunk& into) { return load(into); },
                                  bytes_to_load()};
};

}  // namespace opcore::detail::native
