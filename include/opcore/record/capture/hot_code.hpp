#pragma once

#include <opcore/model/catalog.hpp>
#include <opcore/record/process/process_info.hpp>

namespace opcore::detail {

/// Copies the pages of generated code that have samples into a recording, so that they can be
/// annotated. A page is read again when another part of it gets a sample, and after each flush,
/// since a compiler adds to it and reuses it.
class hot_code {
 public:
  /// Call soon after the sample, with its innermost frame.
  void note_sample(const catalog& catalog, frame place) {
    const image& owner = catalog[place.image];
    const auto address =
        is_generated_code(owner) ? generated_address(owner, place.offset) : std::nullopt;
    if (!address || stored_ >= most_stored) return;
    // One page holds the code of many source files.
    place = {holders_.try_emplace({owner.pid, owner.created}, place.image).first->second,
             {address->value}};
    const std::uint64_t within = place.offset.value % code_page::size;
    const std::uint64_t line = std::uint64_t{1} << within / code_page::line_size;
    page& known = pages_[{place.image, place.offset - within}];
    ++known.samples;
    if ((known.checked_lines & line) != 0) return;
    std::string content =
        read_memory(catalog[place.image].pid, place.offset.value - within, code_page::size);
    known.checked_lines |= line;
    if (content.size() != code_page::size) return;
    if (content != known.content) {
      known.content = content;
      known.sampled_lines = 0;
      known.checked_lines = line;
      known.news.push_back({place.image, place.offset.value - within, 0, std::move(content)});
      stored_ += code_page::size;
    }
    if ((known.sampled_lines & line) != 0) return;
    if (known.news.empty()) known.news.push_back({place.image, place.offset.value - within});
    known.sampled_lines |= line;
    known.news.back().sampled_lines |= line;
  }

  void flush(catalog& catalog) {
    constexpr std::uint64_t fewest_samples = 3;
    for (auto& [start, each] : pages_) {
      each.checked_lines = 0;
      if (each.samples < fewest_samples) continue;
      std::ranges::move(each.news, std::back_inserter(catalog_access::code(catalog)));
      each.news.clear();
    }
  }

 private:
  static constexpr std::size_t most_stored = std::size_t{16} << 20U;

  struct page {
    std::string content;
    std::uint64_t sampled_lines = 0;
    std::uint64_t checked_lines = 0;
    std::uint64_t samples = 0;
    std::vector<code_page> news;
  };

  boost::unordered_flat_map<frame, page, frame_hash> pages_;
  std::map<std::pair<pid_t, std::uint64_t>, image_id> holders_;  // By process.
  std::size_t stored_ = 0;
};

}  // namespace opcore::detail
