#pragma once

#include <opcore/analysis/detail/weighted_counts.hpp>
#include <opcore/oprofile/specification.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// One image's samples and arcs by address: what gprof can take.
struct gprof_data {
  /// Gives the ELF address of a place in the image, if it has one.
  using address_finder = std::function<std::optional<std::uint64_t>(frame)>;

  std::map<std::uint64_t, std::uint64_t> samples;  ///< A function under the threshold keeps 0.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t>
      arcs;  ///< From caller to callee.

  /// The image that the specification names, or else the only application.
  static const image& choose_image(std::span<const sample_view> all,
                                   std::span<const call_group> calls, const catalog& catalog,
                                   const opcore::oprofile::specification& asked) {
    std::map<image_id, const image*> held;
    std::map<image_id, const image*> apps;
    std::set<event_id> events;
    for (const sample_view& each : all) {
      if (is_unsampled(each.image())) continue;  // gprof has no place for it.
      held[each.image().id] = &each.image();
      apps[each.app().id] = &each.app();
      events.insert(each.raw().event);
    }
    for (const call_group& each : calls) {
      const image_id holder = catalog[catalog.leaf(each.stack)].image;
      held[holder] = &catalog[holder];
      apps[catalog[each.task].app] = &catalog[catalog[each.task].app];
    }
    std::erase_if(held, [&](const auto& each) { return !asked.names(*each.second); });
    const auto& candidates = held.empty() ? apps : held;
    std::vector<std::string> paths;
    paths.reserve(candidates.size());
    for (const auto& each : candidates) paths.push_back(each.second->path);
    if (candidates.size() != 1)
      throw error{candidates.empty()
                      ? "the profile has no samples"
                      : "gprof takes one binary, and these have samples: " + join(paths, ", "),
                  "", "Name exactly one, as in: opgprof ./program"};
    if (events.size() > 1)
      throw error{"gprof takes one event, and the profile has several", "",
                  "Choose one with event:NAME."};
    return *candidates.begin()->second;
  }

  gprof_data(std::span<const sample_view> all, std::span<const sample_view> stored_arcs,
             image_id owner, const address_finder& address_of, double threshold) {
    std::map<function_id, tally> by_function;
    tally total;
    for (const sample_view& each : all) {
      if (each.image().id != owner) continue;
      by_function[naming_of(each).frames.holder(leaf_of(each))] += each.amount();
      total += each.amount();
    }
    weighted_counts sizes;
    for (const sample_view& each : all) sizes.add(each);
    for (const sample_view& each : all) {
      const std::uint64_t size = sizes.take(each.amount());
      add_arcs(each, size, owner, address_of);
      const auto at =
          each.image().id == owner ? address_of(each.catalog()[leaf_of(each)]) : std::nullopt;
      if (!at) continue;
      const tally& of_function = by_function[naming_of(each).frames.holder(leaf_of(each))];
      samples[*at] += of_function.percent_of(total) >= threshold ? size : 0;
    }
    for (const sample_view& each : stored_arcs)
      add_arcs(each, each.amount().samples, owner, address_of);
  }

  /// Puts counted calls in place of the samples on the arcs into probed functions. Returns how many
  /// came from other images, for which gprof has no arcs.
  std::uint64_t use_counts(std::span<const call_group> calls, naming& names, image_id owner,
                           const address_finder& address_of) {
    const catalog& catalog = names.catalog;
    decltype(arcs) counted;
    std::map<std::uint64_t, std::uint64_t> sizes;
    std::uint64_t from_outside = 0;
    for (const call_group& each : calls) {
      const frame_id callee = catalog.leaf(each.stack);
      const frame caller = catalog[catalog.leaf(catalog.caller(each.stack))];
      const auto to = catalog[callee].image == owner ? address_of(catalog[callee]) : std::nullopt;
      if (!to) continue;
      sizes[*to] = names[names.frames.holder(callee)].size;
      samples.try_emplace(*to);  // gprof refuses a file without a histogram.
      const auto from = caller.image == owner ? address_of(caller) : std::nullopt;
      (from ? counted[{*from, *to}] : from_outside) += each.calls;
    }
    // A thread that has trapped on a function's last instruction is seen just behind it.
    std::erase_if(arcs, [&](const auto& arc) {
      const auto after = sizes.upper_bound(arc.first.second);
      if (after == sizes.begin()) return false;
      const auto [start, size] = *std::prev(after);
      return arc.first.second - start <= size;
    });
    arcs.merge(counted);
    return from_outside;
  }

 private:
  /// gprof adds up the arcs between two functions, so each such pair counts a sample once.
  void add_arcs(const sample_view& taken, std::uint64_t size, image_id owner,
                const address_finder& address_of) {
    const catalog& catalog = taken.catalog();
    naming& names = naming_of(taken);
    on_stack_.clear();
    for (stack_id stack = taken.raw().stack; catalog.caller(stack) != stack_id::empty;
         stack = catalog.caller(stack)) {
      const frame_id callee = catalog.leaf(stack);
      const frame_id caller = catalog.leaf(catalog.caller(stack));
      if (catalog[callee].image != owner || catalog[caller].image != owner) continue;
      const auto from = address_of(catalog[caller]);
      const auto to = address_of(catalog[callee]);
      if (from && to &&
          on_stack_.enter(
              pairs_.intern(pack(names.frames.holder(caller), names.frames.holder(callee)))))
        arcs[{*from, *to}] += size;
    }
  }

  interner<std::uint64_t> pairs_;
  recursion_guard on_stack_;
};

}  // namespace opcore::detail
