#pragma once

#include <opcore/sources/opcore/chunk.hpp>
#include <opcore/sources/opcore/entries.hpp>
#include <opcore/sources/opcore/sample_columns.hpp>

namespace opcore::detail::native {

/// Encodes one segment of a recording from a growing catalog. Each id is defined before it is used,
/// so the output is a valid profile after any whole chunk.
class writer {
 public:
  explicit writer(const catalog& catalog) : catalog_{catalog} {
    put_entry(payload_, catalog_.info);
    emit(type::segment);
  }

  /// Encodes whatever the catalog has gained, then `samples`.
  void add(std::span<const sample> samples,
           const std::vector<std::pair<image_id, symbol>>& symbols = {},
           const std::vector<code_load>& loads = {}, const std::vector<frame>& with_lines = {}) {
    add_new(type::events, events_, catalog_.event_count(),
            [&](std::size_t i) { put_entry(payload_, catalog_[event_id(i)]); });
    add_new(type::images, images_, catalog_.image_count(),
            [&](std::size_t i) { put_entry(payload_, catalog_[image_id(i)]); });
    add_new(type::tasks, tasks_, catalog_.task_count(),
            [&](std::size_t i) { put_entry(payload_, catalog_[task_id(i)]); });
    add_all(type::symbols, symbols, [&](const auto& each) {
      put_entry(payload_, owned_symbol{each.first, each.second});
    });
    add_all(type::loads, loads, [&](const code_load& each) { put_entry(payload_, each); });
    add_all(type::lines, with_lines,
            [&](frame each) { put_lines(each, catalog_[each.image].lines.at(each.offset)); });
    add_new(type::frames, frames_, catalog_.frame_count(), [&](std::size_t i) {
      const frame place = catalog_[frame_id(i)];
      payload_.varint(index(place.image)).varint(place.offset.value);
    });
    add_new(type::stacks, stacks_, catalog_.stack_count(), [&](std::size_t i) {
      payload_.varint(i - index(catalog_.caller(stack_id(i))))
          .varint(index(catalog_.leaf(stack_id(i))));
    });
    add_new(type::wakers, wakers_, catalog_.waker_count(), [&](std::size_t i) {
      put_entry(payload_, numbered_waker{waker_id(i), catalog_[waker_id(i)]});
    });
    add_samples(type::samples, samples);
    add_new(type::heap_sizes, heap_sizes_, catalog_.heap_sizes.size(),
            [&](std::size_t i) { put_entry(payload_, catalog_.heap_sizes[i]); });
    add_new(type::code, code_pages_, catalog_access::code(catalog_).size(),
            [&](std::size_t i) { put_entry(payload_, catalog_access::code(catalog_)[i]); });
    add_new(type::warnings, warnings_, catalog_.warnings.size(),
            [&](std::size_t i) { put_entry(payload_, catalog_.warnings[i]); });
    add_all(type::counters, catalog_.counters, [&](const auto& each) {
      if (std::exchange(counters_[each.first], each.second) != each.second)
        put_entry(payload_, counter_value{each.first, each.second});
    });
  }

  /// For samples or arcs whose ids `add` has already defined.
  void add_samples(bytes type, std::span<const sample> samples) {
    for (std::size_t first = 0; first < samples.size(); first += usual_samples) {
      const auto [payload, cuts] =
          encode_samples(samples.subspan(first, std::min(usual_samples, samples.size() - first)));
      packer_.append(out_, type, payload, cuts);
    }
  }

  /// The source lines that the catalog itself holds, for images that `add` has already defined.
  void add_lines() {
    for (std::size_t i = 0; i < catalog_.image_count(); ++i)
      add_lines(image_id(i), catalog_[image_id(i)].lines);
  }

  void add_lines(image_id owner, const decltype(image::lines)& lines) {
    add_all(type::lines, lines, [&](const auto& each) {
      put_lines({owner, each.first}, each.second);
    });
  }

  /// For calls whose ids `add` has already defined.
  void add_calls(const std::vector<call_group>& calls) {
    add_all(type::calls, calls, [&](const call_group& each) { put_entry(payload_, each); });
  }

  /// For numbers that earlier samples have, and the catalog does not.
  void add_wakers(const std::vector<numbered_waker>& wakers) {
    add_all(type::wakers, wakers, [&](const numbered_waker& each) { put_entry(payload_, each); });
  }

  /// For tasks that `add` has already defined. Their blocked samples are read as idle.
  void add_idle_tasks(const std::vector<task_id>& tasks) {
    add_all(type::idle_tasks, tasks, [&](task_id each) { payload_.varint(index(each)); });
  }

  /// Says that the recording ended as it should, at `time` in nanoseconds since 1970.
  void finish(std::uint64_t time) {
    payload_.varint(time);
    emit(type::end);
  }

  /// The bytes encoded since the last call.
  std::string take() { return std::exchange(out_, {}).data(); }

 private:
  static constexpr std::size_t usual_chunk = std::size_t{1} << 20U;
  static constexpr std::size_t usual_samples = 8192;  // Decoded, they fit a core's own cache.

  void put_lines(frame place, const std::vector<source_location>& chain) {
    std::uint32_t level = 0;
    for (const source_location& source : chain)
      put_entry(payload_, owned_location{place, level++, source});
  }

  void emit(bytes type) {
    if (payload_.size() != 0) packer_.append(out_, type, payload_.data());
    payload_.clear();
  }

  template <class Put>
  void add_new(bytes type, std::size_t& written, std::size_t count, Put put) {
    for (; written < count; ++written) {
      put(written);
      if (payload_.size() >= usual_chunk) emit(type);
    }
    emit(type);
  }

  template <class Items, class Put>
  void add_all(bytes type, const Items& items, Put put) {
    auto next = items.begin();
    std::size_t written = 0;
    add_new(type, written, items.size(), [&](std::size_t) { put(*next++); });
  }

  const catalog& catalog_;
  chunk_packer packer_;
  byte_writer payload_;
  byte_writer out_;
  // How many of each have been written. Every catalog starts with the same few.
  std::size_t events_ = 0;
  std::size_t images_ = 2;
  std::size_t tasks_ = 1;
  std::size_t frames_ = 1;
  std::size_t stacks_ = 1;
  std::size_t wakers_ = 1;
  std::size_t heap_sizes_ = 0;
  std::size_t code_pages_ = 0;
  std::size_t warnings_ = 0;
  opcore::counters counters_;
};

}  // namespace opcore::detail::native
