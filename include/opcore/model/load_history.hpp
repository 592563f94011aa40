#pragma once

#include <boost/container_hash/hash.hpp>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// A JIT compiler put a function at an address. With no name, it removed the one that was there.
struct code_load {
  image_id owner{};  ///< The process's anonymous image.
  std::uint64_t time = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string name{};
};

/// Moves samples of generated code to the function that had their address at their time.
///
/// Compilers buffer their logs, often until they exit, so the recorder cannot do this: it stores
/// addresses and loads, and readers join them. Each load gets its own range of a `jit` image.
class load_history {
 public:
  void add(code_load load) {
    const std::uint64_t time = load.time;
    coming_.emplace_hint(coming_.end(), time, std::move(load));
  }

  /// Samples come in order of time. `origin` is their time 0 on the loads' clock.
  void settle(catalog& catalog, std::span<sample> samples, std::uint64_t origin = 0) {
    if (processes_.empty() && coming_.empty()) return;
    for (sample& each : samples) {
      for (auto next = coming_.begin(); next != coming_.end() && next->first <= origin + each.time;
           next = coming_.erase(next))
        apply(catalog, processes_[next->second.owner], next->second);
      each.stack = settle(catalog, each.stack);
    }
  }

 private:
  static constexpr std::uint64_t range_size = 1U << 26U;
  static constexpr std::uint64_t range_count = 1U << 26U;

  struct process {
    std::map<std::uint64_t, symbol> live;  // By run-time address. `start` is 0 until it is sampled.
    image_id settled_image{};
  };
  struct settled_stack {
    std::uint64_t version = 0;
    stack_id stack{};
  };

  void apply(catalog& catalog, process& code, code_load& load) {
    ++version_;
    auto overlap = code.live.upper_bound(load.address);
    if (overlap != code.live.begin() &&
        load.address - std::prev(overlap)->first < std::prev(overlap)->second.size)
      --overlap;
    while (overlap != code.live.end() && overlap->first < load.address + load.size)
      overlap = code.live.erase(overlap);
    if (load.name.empty() || load.size == 0) return;
    const image& owner = catalog[load.owner];
    code.settled_image = catalog.add(image{
        .kind = image_kind::jit, .path = owner.path, .pid = owner.pid, .created = owner.created});
    code.live[load.address] = {
        std::move(load.name), {}, std::min(load.size, range_size), elf_address{load.address}};
  }

  /// The range comes from the function itself, so that the files of one process agree on it.
  static void give_range(catalog& catalog, image_id owner, symbol& function) {
    std::size_t hash = std::hash<std::string>{}(function.name);
    boost::hash_combine(hash, function.address.value);
    for (std::uint64_t range = 1 + hash % range_count;; ++range) {
      function.start = {range * range_size};
      const auto taken = catalog[owner].symbols.find(function.start);
      if (taken == catalog[owner].symbols.end()) return catalog.add(owner, function);
      const symbol& other = taken->second;
      if (other.name == function.name && other.address == function.address &&
          other.size == function.size)
        return;
    }
  }

  frame settle(catalog& catalog, frame place) {
    process* code = find_value(processes_, place.image);
    auto* found = code != nullptr ? last_up_to(code->live, place.offset.value) : nullptr;
    if (found == nullptr) return place;
    auto& [address, function] = *found;
    if (place.offset.value - address >= function.size) return place;
    const image_id owner = code->settled_image;
    if (function.start.value == 0) give_range(catalog, owner, function);
    return {owner, function.start + (place.offset.value - address)};
  }

  stack_id settle(catalog& catalog, stack_id stack) {
    settled_.resize(catalog.stack_count());
    path_.clear();
    for (; stack != stack_id::empty && settled_[index(stack)].version != version_;
         stack = catalog.caller(stack))
      path_.push_back(stack);
    stack_id result = settled_[index(stack)].stack;
    for (auto next = path_.rbegin(); next != path_.rend(); ++next) {
      result = catalog.add(result, settle(catalog, catalog[catalog.leaf(*next)]));
      settled_[index(*next)] = {version_, result};
    }
    return result;
  }

  std::multimap<std::uint64_t, code_load> coming_;  // By time.
  std::map<image_id, process> processes_;
  std::uint64_t version_ = 1;  // Counts loads, each of which may outdate `settled_`.
  std::vector<settled_stack> settled_;
  std::vector<stack_id> path_;
};

}  // namespace opcore::detail
