#pragma once

#include <opcore/analysis/sample_view.hpp>
#include <opcore/base/io/file.hpp>
#include <set>

namespace opcore::oprofile {

/// OProfile's profile specification: which sessions, and which of their samples.
class specification {
 public:
  /// One specification, or the two of `COMMON { OLD } { NEW }`.
  static std::vector<specification> parse(const std::vector<std::string>& words) {
    std::vector<std::vector<std::string>> sides;
    std::vector<std::string> common;
    bool is_open = false;
    bool is_valid = true;
    for (const std::string& word : words) {
      if (word == "{" || word == "{}") {
        is_valid = is_valid && !is_open;
        is_open = word == "{";
        sides.emplace_back();
      } else if (word == "}") {
        is_valid = is_valid && std::exchange(is_open, false);
      } else {
        (is_open ? sides.back() : common).push_back(word);
      }
    }
    if (sides.empty() && is_valid) return {specification{common, {}}};
    if (!is_valid || is_open || sides.size() != 2)
      throw error{"the braces of the profile specification do not make two groups", "",
                  "Write { OLD } { NEW }, with spaces around each brace."};
    return {specification{common, sides[0]}, specification{common, sides[1]}};
  }

  specification() = default;

  /// The values of a tag; none if it was not given.
  [[nodiscard]] std::vector<std::string> values(std::string_view tag) const {
    const auto found = tags_.find(tag);
    return found != tags_.end() ? found->second : std::vector<std::string>{};
  }

  [[nodiscard]] std::vector<std::string> sessions() const {
    auto names =
        tags_.contains("session") ? values("session") : std::vector<std::string>{"current"};
    for (const std::string& each : values("session-exclude")) std::erase(names, each);
    return names;
  }

  /// Whether it may leave samples out.
  [[nodiscard]] bool selects() const {
    return !images_.empty() || std::ranges::any_of(tags_, [](const auto& each) {
      return each.first != "archive" && !each.first.starts_with("session");
    });
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<std::string>& bare_words() const { return images_; }

  void add_needs(granularity& needs) const {
    needs.threads = needs.threads || tags_.contains("tgid") || tags_.contains("tid");
    needs.cpus = needs.cpus || tags_.contains("cpu");
  }

  /// `held` is the image of the sample, or of one end of an arc.
  [[nodiscard]] bool keeps(const sample_view& taken, const image& held) const {
    const event& kind = taken.event();
    return allows("event", kind.name) && allows("count", kind.period) &&
           allows("unit-mask", kind.unit_mask) && allows("tgid", taken.task().pid) &&
           allows("tid", taken.task().tid) && allows("cpu", taken.raw().cpu) &&
           keeps_images(taken.app(), held);
  }

  /// Whether a bare word, `image:` or `lib-image:` means this very image.
  [[nodiscard]] bool names(const image& owner) const {
    return any_names(images_, owner) || any_names(values("image"), owner) ||
           any_names(values("lib-image"), owner);
  }

 private:
  static constexpr std::array<std::string_view, 12> known_tags{
      "archive", "session", "session-exclude", "image", "lib-image", "image-exclude",
      "event",   "count",   "unit-mask",       "tgid",  "tid",       "cpu"};
  static constexpr std::size_t first_numeric_tag = 7;

  specification(const std::vector<std::string>& common, const std::vector<std::string>& own) {
    for (const auto* words : {&common, &own}) {
      std::set<std::string> seen;
      for (const std::string& word : *words) {
        if (!seen.insert(word).second)
          throw error{"'" + word + "' is given more than once", "", "Remove one."};
        add(word);
        text_.append(text_.empty() ? "" : " ").append(word);
      }
    }
  }

  void add(const std::string& word) {
    const std::string tag = word.substr(0, word.find(':'));
    const auto* known = std::ranges::find(known_tags, tag);
    if (tag == word || known == known_tags.end()) {
      if (const auto near = detail::suggestion(tag, known_tags);
          tag != word && !near.empty() && !detail::exists(word))
        throw error{"'" + tag + ":' is not a tag of the profile specification", "", near};
      for (std::string& each : detail::exists(word) ? std::vector{word} : detail::split_list(word))
        images_.push_back(std::move(each));
      return;
    }
    const std::string value = word.substr(tag.size() + 1);
    auto& list = tags_[tag] = tag == "archive" ? std::vector{value} : detail::split_list(value);
    if (value.empty())
      throw error{"'" + word + "' has no value", "", "Put one right after the colon."};
    // operf records this event under the name of what stands in for it.
    if (tag == "event" && std::ranges::count(list, "cpu_clk_unhalted", detail::to_lower) != 0)
      list.insert(list.end(), {"cycles", "cpu-clock"});
    if (known < known_tags.begin() + first_numeric_tag) return;
    for (std::string& each : list) {
      const auto number = detail::parse_number(each);
      if (!number && each != "all")
        throw error{"'" + each + "' in '" + word + "' is not a number", "",
                    "Give numbers, or 'all'."};
      if (number) each = std::to_string(*number);
    }
    if (std::ranges::count(list, "all") != 0) tags_.erase(tag);
  }

  [[nodiscard]] bool allows(std::string_view tag, const std::string& value) const {
    const auto found = tags_.find(tag);
    return found == tags_.end() || std::ranges::count(found->second, value) != 0;
  }

  [[nodiscard]] bool allows(std::string_view tag, std::integral auto value) const {
    return !tags_.contains(tag) || allows(tag, std::to_string(value));
  }

  /// A pattern may mean the recorded path, the file where it is now, or just its name.
  static bool any_names(const std::vector<std::string>& patterns, const image& owner) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      const std::string resolved = detail::absolute_path(pattern);
      const auto is_meant = [&](const std::string& path) {
        return !path.empty() && (detail::matches(pattern, path) || resolved == path);
      };
      return is_meant(owner.path) || is_meant(owner.found_at) ||
             pattern == detail::base_name(owner.path);
    });
  }

  [[nodiscard]] bool keeps_images(const image& app, const image& held) const {
    const auto [entry, is_new] = verdicts_.try_emplace(detail::pack(app.id, held.id));
    if (!is_new) return entry->second;
    const auto holds = [&](std::string_view tag, const image& owner) {
      return !tags_.contains(tag) || any_names(values(tag), owner);
    };
    const auto excluded = values("image-exclude");
    return entry->second = holds("image", app) && holds("lib-image", held) &&
                           !any_names(excluded, app) && !any_names(excluded, held) &&
                           (images_.empty() || any_names(images_, app) || any_names(images_, held));
  }

  std::string text_;
  std::map<std::string, std::vector<std::string>, std::less<>> tags_;
  std::vector<std::string> images_;
  mutable boost::unordered_flat_map<std::uint64_t, bool>
      verdicts_;  // So it serves one source only.
};

}  // namespace opcore::oprofile
