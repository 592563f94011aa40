#pragma once

#include <opcore/model/imported_code.hpp>
#include <opcore/sources/opcore/chunk.hpp>
#include <opcore/sources/opcore/entries.hpp>
#include <set>

namespace opcore::detail::native {

/// Puts the definitions of one segment into a catalog, and translates the segment's ids.
class segment {
 public:
  /// The first `earlier_images` of the catalog are from other files.
  segment(catalog& catalog, bool with_stacks, std::size_t earlier_images)
      : catalog_{catalog},
        earlier_images_{earlier_images},
        with_stacks_{with_stacks},
        has_own_ids_{with_stacks && catalog.stack_count() == 1} {}

  /// False for a type that defines nothing. Throws `malformed`.
  bool define(bytes kind, bytes payload) {
    const auto each = [&](bytes wanted, auto read) {
      if (kind != wanted) return false;
      for (byte_cursor in{payload}; !in.at_end();) read(in);
      return true;
    };
    return each(type::events, [&](byte_cursor& in) { add(get_entry<event>(in)); }) ||
           each(type::lines, [&](byte_cursor& in) { add(get_entry<owned_location>(in)); }) ||
           each(type::images, [&](byte_cursor& in) { add(get_entry<image>(in)); }) ||
           each(type::tasks, [&](byte_cursor& in) { add(get_entry<task>(in)); }) ||
           each(type::symbols, [&](byte_cursor& in) { add(get_entry<owned_symbol>(in)); }) ||
           each(type::loads, [&](byte_cursor& in) { add(get_entry<code_load>(in)); }) ||
           each(type::frames, [&](byte_cursor& in) { add_frame(in); }) ||
           each(type::stacks,
                [&](byte_cursor& in) {
                  const bytes all = in.take(in.remaining());
                  with_stacks_ ? add_stacks(all) : add_leaves(all);
                }) ||
           each(type::calls, [&](byte_cursor& in) { add(get_entry<call_group>(in)); }) ||
           each(type::wakers, [&](byte_cursor& in) { add(get_entry<numbered_waker>(in)); }) ||
           each(type::code, [&](byte_cursor& in) { add(get_entry<code_page>(in)); }) ||
           each(type::idle_tasks,
                [&](byte_cursor& in) { idle_tasks_.insert(known_as(tasks_, in.varint())); }) ||
           each(type::counters, [&](byte_cursor& in) { add(get_entry<counter_value>(in)); }) ||
           each(type::warnings, [&](byte_cursor& in) { catalog_.warn(get_entry<notice>(in)); });
  }

  /// Throws `malformed`.
  void translate(std::span<sample> samples, std::uint64_t time_shift) {
    // All lookups are under way before the first is needed.
    for (const sample& each : samples)
      __builtin_prefetch(stacks_.data() + std::min(index(each.stack), stacks_.size()), 0, 2);
    for (sample& each : samples) {
      each.stack = known_as(stacks_, index(each.stack));
      each.task = known_as(tasks_, index(each.task));
      each.event = known_as(events_, index(each.event));
      if (each.waker != waker_id::unknown) each.waker = wakers_[each.waker];
    }
    history_.settle(catalog_, samples);
    if (!idle_tasks_.empty())
      for (sample& each : samples)
        if (each.state == thread_state::blocked && idle_tasks_.contains(each.task))
          each.state = thread_state::idle;
    if (time_shift != 0)
      for (sample& each : samples) each.time += time_shift;
  }

 private:
  template <class Id, class Allocator>
  [[gnu::always_inline]] static Id known_as(const std::vector<Id, Allocator>& known,
                                            std::uint64_t id) {
    if (id >= known.size()) refuse_id();
    return known[id];
  }

  [[noreturn, gnu::cold]] static void refuse_id() {
    throw malformed{"an id is used before it is defined"};
  }

  void add(event added) {
    if (added.unit > weight_unit::bytes) throw malformed{"an event has an unknown unit"};
    // Before events had a unit, recordings said this in the description.
    if (added.description == "bytes") added.unit = weight_unit::bytes;
    events_.push_back(event_adder_.add(catalog_, added));
  }

  void add(owned_location added) {
    const frame place{known_as(images_, index(added.place.image)), added.place.offset};
    std::vector<source_location>& chain = catalog_access::lines(catalog_, place);
    if (added.level > chain.size() || added.level >= limit::stack_depth)
      throw malformed{"the levels of an inlined call are out of order"};
    chain.resize(added.level);
    chain.push_back(std::move(added.source));
  }

  /// Each boot loads the kernel somewhere else. In one catalog, all have the first one's addresses.
  void add(image added) {
    const std::uint64_t own_base = added.base;
    if (added.in_kernel() && !added.build_id.empty() && own_base != 0)
      added.base = catalog_access::first_base(catalog_, added, earlier_images_);
    if (added.base != own_base) moved_[image_id(images_.size())] = added.base - own_base;
    // Without an identity, another file's image of that name may have other code at each offset.
    if (imported::problem_of(added) != nullptr && earlier_images_ > 2)
      added.created = catalog_.image_count();
    images_.push_back(catalog_.add(std::move(added)));
  }

  void add(task added) {
    added.app = known_as(images_, index(added.app));
    tasks_.push_back(catalog_.add(added));
  }

  void add(owned_symbol added) {
    if (const auto shift = moved_.find(added.owner);
        shift != moved_.end() && added.named.address.value != 0)
      added.named.address.value += shift->second;
    catalog_.add(known_as(images_, index(added.owner)), std::move(added.named));
  }

  void add(code_load added) {
    added.owner = known_as(images_, index(added.owner));
    history_.add(std::move(added));
  }

  void add(call_group added) {
    added.stack = known_as(stacks_, index(added.stack));
    added.task = known_as(tasks_, index(added.task));
    catalog_access::calls(catalog_).push_back(added);
  }

  void add(numbered_waker added) {
    if (added.who.is > waker::kind::interrupt) return;
    added.who.task = known_as(tasks_, index(added.who.task));
    added.who.stack = known_as(stacks_, index(added.who.stack));
    wakers_[added.number] = catalog_.add(added.who);
  }

  void add(code_page added) {
    added.owner = known_as(images_, index(added.owner));
    catalog_access::code(catalog_).push_back(std::move(added));
  }

  /// A counter's entry is the segment's total so far.
  void add(const counter_value& added) {
    catalog_.counters[added.name] +=
        added.value - std::exchange(counters_[added.name], added.value);
  }

  void add_frame(byte_cursor& in) {
    const image_id owner = known_as(images_, in.varint());
    frames_.push_back(catalog_.add(frame{owner, file_offset{in.varint()}}));
  }

  void add_stacks(bytes payload) {
    stack_trie& trie = catalog_access::stacks(catalog_);
    for (byte_cursor in{payload}; !in.at_end();) {
      const std::uint64_t above = stacks_.size() - in.varint();
      const stack_id caller = known_as(stacks_, above);
      const frame_id leaf = known_as(frames_, in.varint());
      if (depths_[above] == limit::stack_depth)
        throw malformed{"a stack has more than 65536 frames"};
      depths_.push_back(depths_[above] + 1);
      stacks_.push_back(has_own_ids_ ? trie.append(caller, leaf) : trie.intern(caller, leaf));
    }
  }

  /// Takes each stack as its innermost frame alone.
  void add_leaves(bytes payload) {
    leaves_.resize(frames_.size());
    for (byte_cursor in{payload}; !in.at_end();) {
      if (in.varint() - 1 >= stacks_.size()) refuse_id();
      const std::uint64_t leaf = in.varint();
      if (known_as(leaves_, leaf) == stack_id::empty)
        leaves_[leaf] = catalog_access::stacks(catalog_).intern_outermost(frames_[leaf]);
      stacks_.push_back(leaves_[leaf]);
    }
  }

  catalog& catalog_;
  std::size_t earlier_images_;
  std::map<image_id, std::uint64_t> moved_;  // By the file's own id: how far.
  bool with_stacks_;
  bool has_own_ids_;  // The catalog held no stack before, so none of ours can be in it.
  event_adder event_adder_;
  load_history history_;
  opcore::counters counters_;
  std::vector<event_id> events_;
  std::vector<image_id> images_{image_id::unknown, image_id::truncated};
  std::vector<task_id> tasks_{task_id::unknown};
  std::set<task_id> idle_tasks_;
  boost::unordered_flat_map<waker_id, waker_id> wakers_;  // One that is never defined is unknown.
  std::vector<frame_id> frames_{frame_id{}};
  large_vector<stack_id> stacks_{stack_id::empty};
  std::vector<std::uint32_t> depths_{0};
  std::vector<stack_id> leaves_;  // By frame: the stack that is that frame alone.
};

}  // namespace opcore::detail::native
