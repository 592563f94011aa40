#pragma once

#include <algorithm>
#include <opcore/base/error.hpp>
#include <opcore/base/interner.hpp>
#include <opcore/base/limits.hpp>
#include <opcore/base/stack_trie.hpp>
#include <opcore/model/call_group.hpp>
#include <opcore/model/code_page.hpp>
#include <opcore/model/event.hpp>
#include <opcore/model/image.hpp>
#include <opcore/model/recording_info.hpp>
#include <opcore/model/sample.hpp>
#include <span>
#include <tuple>

namespace opcore {
namespace detail {

struct catalog_access;

struct frame_hash {
  std::size_t operator()(frame f) const {
    return f.offset.value + index(f.image) * 0x9e3779b97f4a7c15U;
  }
};

}  // namespace detail

/// Everything that a source's samples refer to. Adding an equal item again gives the same id, ids
/// never change, and references to events, images and tasks stay valid as the catalog grows.
class catalog {
 public:
  catalog() {
    add(image{.kind = image_kind::unknown, .path = "[unknown]"});
    add(image{.kind = image_kind::truncated, .path = "[truncated]"});
    add(task{});
    add(waker{});
    add(frame{});  // The leaf of the empty stack.
  }

  /// Events of one name and unit mask are the same event, so that profiles merge. `twin` keeps
  /// apart such events within one profile: it counts the earlier ones.
  event_id add(const event& added, std::size_t twin = 0) {
    for (std::size_t i = 0; i < events_.size(); ++i)
      if (events_[i].name == added.name && events_[i].unit_mask == added.unit_mask && twin-- == 0)
        return event_id(i);
    if (events_.size() == detail::limit::events)
      throw error{"the profile has more than 4096 events", "", "Report on fewer at a time."};
    events_.push_back(added);
    return event_id(events_.size() - 1);
  }

  image_id add(image added) {
    const auto [entry, is_new] =
        image_ids_.try_emplace({added.kind, added.path, added.build_id, added.content_hash,
                                added.base, added.pid, added.created, added.problem},
                               image_id(images_.size()));
    added.id = entry->second;
    if (is_new) images_.push_back(std::move(added));
    return entry->second;
  }

  task_id add(const task& added) { return tasks_.intern(added); }
  waker_id add(const waker& added) { return wakers_.intern(added); }
  frame_id add(frame added) { return frames_.intern(added); }

  /// The stack in which `caller` has called `leaf`.
  stack_id add(stack_id caller, frame leaf) {
    const stack_id found =
        stacks_.guess(caller, [&](frame_id each) { return (*this)[each] == leaf; });
    return found != stack_id::empty ? found : stacks_.intern(caller, add(leaf));
  }

  /// Names a range of an image, in place of any names that it overlaps.
  void add(image_id owner, symbol added) {
    auto& symbols = images_[detail::index(owner)].symbols;
    if (const symbol* before = (*this)[owner].symbol_at(added.start)) {
      if (*before == added) return;  // Each file of a rotated recording names it again.
      symbols.erase(before->start);
    }
    auto next = symbols.lower_bound(added.start);
    while (next != symbols.end() && added.contains(next->first)) next = symbols.erase(next);
    const file_offset start = added.start;
    symbols.insert_or_assign(next, start, std::move(added));
  }

  /// Gives an instruction its source lines and inlined functions, innermost first.
  void add(frame place, std::vector<source_location> lines) {
    images_[detail::index(place.image)].lines.insert_or_assign(place.offset, std::move(lines));
  }

  const event& operator[](event_id id) const { return events_[detail::index(id)]; }
  const image& operator[](image_id id) const { return images_[detail::index(id)]; }
  const task& operator[](task_id id) const { return tasks_[id]; }
  const waker& operator[](waker_id id) const { return wakers_[id]; }
  frame operator[](frame_id id) const { return frames_[id]; }

  [[nodiscard]] frame_id leaf(stack_id stack) const { return stacks_[stack].leaf; }
  [[nodiscard]] const image& leaf_image(stack_id stack) const {
    return (*this)[(*this)[leaf(stack)].image];
  }
  [[nodiscard]] stack_id caller(stack_id stack) const { return stacks_[stack].caller; }

  [[nodiscard]] std::size_t event_count() const { return events_.size(); }
  [[nodiscard]] std::size_t image_count() const { return images_.size(); }
  [[nodiscard]] std::size_t task_count() const { return tasks_.size(); }
  [[nodiscard]] std::size_t frame_count() const { return frames_.size(); }
  [[nodiscard]] std::size_t stack_count() const { return stacks_.size(); }
  [[nodiscard]] std::size_t waker_count() const { return wakers_.size(); }

  /// A counter's value; 0 if nothing was counted under that name.
  [[nodiscard]] std::uint64_t counted(std::string_view name) const {
    const auto found = counters.find(name);
    return found == counters.end() ? 0 : found->second;
  }

  /// Adds a warning, unless it is there already or there are a thousand.
  void warn(const notice& added) {
    if (warnings.size() < detail::limit::warnings &&
        std::ranges::find(warnings, added) == warnings.end())
      warnings.push_back(added);
  }

  catalog(catalog&&) = default;
  catalog& operator=(catalog&&) = default;

  recording_info info;
  opcore::counters counters;
  /// From a source without whole stacks: how often each caller was seen above each callee. Each is
  /// a stack of two frames, and is no part of any total.
  std::vector<sample> arcs;
  std::vector<heap_size> heap_sizes;  ///< From `operf --heap`.
  std::vector<notice> warnings;       ///< Damage that the source met and went on from.
  bool has_skipped_stacks = false;    ///< Its reader was told that each sample's own frame will do.

 private:
  friend struct detail::catalog_access;

  using image_identity = std::tuple<image_kind, std::string, std::string, std::string,
                                    std::uint64_t, std::int32_t, std::uint64_t, std::string>;

  std::deque<event> events_;
  std::deque<image> images_;
  std::map<image_identity, image_id> image_ids_;
  detail::ordered_interner<task, task_id> tasks_;
  detail::interner<frame, frame_id, boost::unordered_flat_map<frame, frame_id, detail::frame_hash>>
      frames_;
  detail::stack_trie stacks_;
  detail::ordered_interner<waker, waker_id> wakers_;
  std::vector<detail::call_group> calls_;
  std::deque<detail::code_page> code_;
};

namespace detail {

/// For opcore's own readers, which fill a catalog in bulk.
struct catalog_access {
  static stack_trie& stacks(catalog& of) { return of.stacks_; }
  /// Where a kernel or a module of that build lay, among the first `count` images; else its own
  /// base.
  static std::uint64_t first_base(const catalog& of, const image& loaded, std::size_t count) {
    for (auto next = of.image_ids_.lower_bound(
             {loaded.kind, loaded.path, loaded.build_id, "", 1, 0, 0, ""});
         next != of.image_ids_.end(); ++next) {
      const image& other = of[next->second];
      if (other.kind != loaded.kind || other.path != loaded.path ||
          other.build_id != loaded.build_id)
        break;
      if (index(other.id) < count && other.base_symbol == loaded.base_symbol) return other.base;
    }
    return loaded.base;
  }
  static std::vector<source_location>& lines(catalog& of, frame place) {
    return of.images_[index(place.image)].lines[place.offset];
  }
  static std::deque<code_page>& code(catalog& of) { return of.code_; }
  static const std::deque<code_page>& code(const catalog& of) { return of.code_; }
  /// What probes counted. It is no part of any event's total.
  static std::vector<call_group>& calls(catalog& of) { return of.calls_; }
  static const std::vector<call_group>& calls(const catalog& of) { return of.calls_; }
};

/// Adds the events of one profile, keeping apart those that share a name.
class event_adder {
 public:
  event_id add(catalog& to, const event& added) {
    return to.add(added, seen_[{added.name, added.unit_mask}]++);
  }

 private:
  std::map<std::pair<std::string, std::uint64_t>, std::size_t> seen_;
};

}  // namespace detail
}  // namespace opcore
