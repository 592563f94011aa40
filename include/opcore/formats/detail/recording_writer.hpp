#pragma once

#include <opcore/analysis/detail/time_slices.hpp>
#include <opcore/base/io/staged_file.hpp>
#include <opcore/formats/recording.hpp>
#include <opcore/sources/opcore/writer.hpp>
#include <set>

namespace opcore::detail {

OPCORE_API std::shared_ptr<staged_file> stage_recording(const std::string& path) {
  return std::make_shared<staged_file>(path, file_content::recording, 0600);
}

OPCORE_API std::uint64_t convert(const catalog& catalog, const batch_reader& next_batch,
                                 any_symbol_table table, const sample_filter& chosen,
                                 staged_file& out) {
  naming names{catalog, std::move(table), inlined_frames::hidden};
  native::writer encoder{catalog};
  std::set<std::pair<image_id, file_offset>> stored;
  std::size_t frames_named = 1;
  std::uint64_t count = 0;
  const auto is_dropped = [&](const sample& each) { return !chosen({each, names}); };
  granularity needs;
  chosen.add_needs(needs);
  out.write(native::file_header());
  for (bool has_more = true; has_more;) {
    // Larger chunks compress better.
    std::vector<sample> kept;
    while (has_more && kept.size() < native::most_samples_a_chunk) {
      const std::span<const sample> batch = next_batch();
      has_more = !batch.empty();
      for (const sample& each : batch)
        time_slices{static_cast<std::uint64_t>(needs.interval.count())}.for_each_part(
            each, [&](const sample& part) {
              if (!is_dropped(part)) kept.push_back(part);
            });
    }
    for (const sample& each : kept) count += each.count;
    std::vector<std::pair<image_id, symbol>> symbols;
    for (; frames_named < catalog.frame_count(); ++frames_named) {
      const frame place = catalog[frame_id(frames_named)];
      auto found = names.table.find_symbol(catalog[place.image], place.offset);
      if (found && stored.emplace(place.image, found->start).second)
        symbols.emplace_back(place.image, std::move(*found));
    }
    encoder.add(kept, symbols);
    out.write(encoder.take());
  }
  encoder.add_lines();
  // A symbolizer's lines stay in the binaries, where a reader finds them again.
  std::map<image_id, decltype(image::lines)> own_lines;
  for (std::size_t i = 1;
       names.table.files == nullptr && names.table.find_lines && i < frames_named; ++i)
    if (const auto [owner, at] = catalog[frame_id(i)]; !catalog[owner].lines.contains(at))
      own_lines[owner][at] = names.table.find_lines(catalog[owner], at);
  for (const auto& [owner, lines] : own_lines) encoder.add_lines(owner, lines);
  std::vector<sample> arcs = catalog.arcs;
  std::erase_if(arcs, [&](const sample& each) { return !chosen.keeps_arc({each, names}); });
  encoder.add_samples(native::type::arcs, arcs);
  std::vector<call_group> calls = catalog_access::calls(catalog);
  std::erase_if(calls, [&](const call_group& each) {
    return catalog.event_count() == 0 || is_dropped({.stack = each.stack, .task = each.task});
  });
  encoder.add_calls(calls);
  encoder.finish(catalog.info.finished);
  out.write(encoder.take());
  out.publish();
  return count;
}

}  // namespace opcore::detail
