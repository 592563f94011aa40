#pragma once

#include <fmt/format.h>

#include <opcore/base/duration.hpp>
#include <opcore/base/io/input_file.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/sources/opcore/chunk_loader.hpp>
#include <opcore/sources/opcore/segment.hpp>

namespace opcore::detail::native {

/// The `SampleSource` for opcore's own recordings. It reads a segment's definitions before its
/// samples, because names of generated code may be stored long after the samples that need them.
class reader {
 public:
  static bool recognises(bytes start) { return start.starts_with(magic); }

  /// What a recording says of itself at its start; nothing for any other file.
  static std::optional<recording_info> info_of(const file& source) try {
    if (!source || !recognises(source.read_at(0, magic.size()))) return std::nullopt;
    const auto first = chunk_place::at(source, file_header_size, source.size());
    if (!first || first->header.type() != type::segment) return std::nullopt;
    const std::string payload = first->read(source);
    byte_cursor in{payload};
    return get_entry<recording_info>(in);
  } catch (const malformed&) {
    return std::nullopt;
  }

  /// When the recording at `path` began, in nanoseconds since 1970; 0 for any other file.
  static std::uint64_t start_of(const std::string& path) {
    const auto info = info_of(file::open_regular(path));
    return info ? info->started : 0;
  }

  /// With `follows`, the file is expected to grow. `early` must outlive the reader.
  reader(input_file input, opcore::catalog& catalog, bool with_stacks, bool follows = false,
         early_chunks* early = nullptr)
      : input_{std::move(input)},
        catalog_{catalog},
        with_stacks_{with_stacks},
        follows_{follows},
        early_{early},
        size_{input_.data().size()} {
    const std::string header = input_.data().read_at(0, file_header_size);
    if (header.size() < file_header_size)
      throw error{"ends inside its header", input_.name(), "Record again."};
    if (const auto found = load<std::uint32_t>(&header[magic.size()]); found != version)
      throw error{
          fmt::format("has format version {}, and this opcore reads version {}", found, version),
          input_.name(), "Upgrade opcore."};
    catalog_.info.format = "opcore";
    read_segment();
  }

  opcore::catalog& catalog() { return catalog_; }

  /// Lets `next_batch` go on to what has been written since it ended.
  void look_for_more() { size_ = input_.data().size(); }

  std::span<const sample> next_batch() {
    for (;;) {
      const chunk_place* chunk = samples_ ? samples_->next() : nullptr;
      if (chunk == nullptr || chunk->payload_at > damaged_from_) {
        samples_.reset();
        if (!read_segment()) return {};
        continue;
      }
      note_progress("reading", chunk->payload_at, size_);
      try {
        const std::span<sample> batch = samples_->samples();
        segment_->translate(batch, time_shift_);
        if (!batch.empty()) return batch;
      } catch (const malformed& damage) {
        report_damage(chunk->payload_at, damage.cause(), "that chunk's samples are");
      }
    }
  }

 private:
  /// A segment's chunks, as far as they are whole.
  struct contents {
    std::vector<chunk_place> definitions;
    std::vector<chunk_place> samples;
    bool has_ended = false;
    std::optional<std::string> damage;  ///< At `position_`.
  };

  /// False at the end of the file.
  bool read_segment() {
    if (position_ >= size_ || damaged_from_ != ~std::uint64_t{0}) {
      if (!segment_)
        catalog_.warn({input_.name() + " ends before its first chunk", "Record again."});
      return false;
    }
    if (!segment_) segment_.emplace(catalog_, with_stacks_, earlier_images_);
    contents found = list_chunks();
    chunk_loader definitions{input_.data(), std::move(found.definitions), early_};
    samples_.emplace(input_.data(), std::move(found.samples), early_);
    while (const chunk_place* chunk = definitions.next()) {
      try {
        take(chunk->header, definitions.payload());
      } catch (const malformed& damage) {
        position_ = chunk->payload_at - sizeof(chunk_header);
        found.damage = damage.cause();
        break;
      }
    }
    if (found.damage) {
      report_damage(damaged_from_ = position_, *found.damage, "everything from there on is");
    } else if (!found.has_ended && !follows_) {
      catalog_.warn({input_.name() + " has no end mark: it is still being recorded, its recorder "
                                     "was killed, or it was cut short",
                     "The report covers everything that was written."});
    }
    return true;
  }

  contents list_chunks() {
    contents found;
    try {
      for (bool is_first = true;; is_first = false) {
        const auto chunk = chunk_place::at(input_.data(), position_, size_);
        if (!chunk) size_ = position_;
        if (!chunk || (chunk->header.type() == type::segment && !is_first)) break;
        const bool is_samples = chunk->header.type() == type::samples;
        // Unlike samples, definitions stay in memory.
        if (!is_samples &&
            limit::expands_too_far(chunk->end(), defined_bytes_ += chunk->header.plain_size))
          throw malformed{"its definitions grow more than 500 times as they are decompressed"};
        (is_samples ? found.samples : found.definitions).push_back(*chunk);
        found.has_ended = chunk->header.type() == type::end;
        position_ = chunk->end();
      }
    } catch (const malformed& damage) {
      found.damage = damage.cause();
    }
    return found;
  }

  void take(const chunk_header& header, bytes payload) {
    const bytes kind = header.type();
    byte_cursor in{payload};
    if (kind == type::segment) {
      segment_.emplace(catalog_, with_stacks_, earlier_images_);
      start(get_entry<recording_info>(in));
    } else if (kind == type::arcs) {
      std::vector<sample> arcs;
      decode_samples(payload, arcs);
      segment_->translate(arcs, 0);
      catalog_.arcs.insert(catalog_.arcs.end(), arcs.begin(), arcs.end());
    } else if (kind == type::heap_sizes) {
      while (!in.at_end())
        catalog_.heap_sizes.emplace_back(get_entry<heap_size>(in)).time += time_shift_;
    } else if (kind == type::end) {
      catalog_.info.finished = std::max(catalog_.info.finished, in.varint());
    } else if (!segment_->define(kind, payload)) {
      if (!header.is_optional())
        throw error{fmt::format("needs chunks of type '{}', which this opcore does not know", kind),
                    input_.name(), "Upgrade opcore."};
      ++catalog_.counters[counter::unknown_chunks];
    }
  }

  /// Later segments and files go on the time line of the first.
  void start(recording_info found) {
    found.format = catalog_.info.format;
    if (catalog_.info.started == 0) catalog_.info = found;
    time_shift_ = excess(found.started, catalog_.info.started);
  }

  void report_damage(std::uint64_t at, const std::string& cause, const char* loss) {
    ++catalog_.counters[counter::damaged_records];
    if (!std::exchange(has_reported_damage_, true))
      catalog_.warn({fmt::format("{} is damaged near byte {}: {}; {} left out", input_.name(), at,
                                 cause, loss),
                     "Copy or record it again."});
  }

  input_file input_;
  opcore::catalog& catalog_;
  std::size_t earlier_images_ = catalog_.image_count();
  bool with_stacks_;
  bool follows_;
  early_chunks* early_;
  std::uint64_t size_;
  std::uint64_t position_ = file_header_size;
  std::optional<segment> segment_;
  std::optional<chunk_loader> samples_;
  std::uint64_t damaged_from_ = ~std::uint64_t{0};
  std::uint64_t defined_bytes_ = 0;
  std::uint64_t time_shift_ = 0;
  bool has_reported_damage_ = false;
};

}  // namespace opcore::detail::native
