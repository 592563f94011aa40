#pragma once

#include <opcore/symbols/jit_files.hpp>

namespace opcore::detail {

/// Keeps the generated code of all processes in a catalog named.
class jit_tracker {
 public:
  /// What a poll found, for the recorder to store.
  struct news {
    std::vector<std::pair<image_id, symbol>> names;
    std::vector<code_load> loads;
  };

  explicit jit_tracker(catalog& names) : catalog_{names}, frames_seen_{names.frame_count()} {}

  /// Starts to follow a process's files, unless that has been done. `describe()` gives the process.
  template <class Describe>
  void watch(image_id generated_code, Describe describe) {
    auto found = watched_.find(generated_code);
    if (found == watched_.end())
      found = watched_.try_emplace(generated_code, generated_code, describe()).first;
    const std::int32_t pid = catalog_[generated_code].pid;
    latest_[pid] = generated_code;
    if (auto early = unclaimed_dumps_.extract(pid))
      found->second.follow_dump(std::move(early.mapped().first), early.mapped().second);
  }

  /// The dump may be mapped before or after the first generated code.
  void add_dump(std::int32_t pid, file dump, const std::string& path) {
    unclaimed_dumps_[pid] = {std::move(dump), path};
  }

  news poll() {
    for (const auto& [pid, id] : latest_)
      if (auto late = unclaimed_dumps_.extract(pid))
        watched_.at(id).follow_dump(std::move(late.mapped().first), late.mapped().second);
    for (; frames_seen_ < catalog_.frame_count() && !watched_.empty(); ++frames_seen_) {
      const frame next = catalog_[frame_id(frames_seen_)];
      if (const auto found = watched_.find(next.image); found != watched_.end())
        found->second.add_sampled(next.offset);
    }
    news found;
    for (auto& [id, files] : watched_) {
      files.poll(catalog_[id], found.loads, [&, owner = id](const symbol& named) {
        catalog_.add(owner, named);
        found.names.emplace_back(owner, named);
      });
      for (const notice& each : files.take_warnings()) catalog_.warn(each);
    }
    return found;
  }

  /// Lets go of the processes for which `has_ended(pid)` holds. Poll after they end, then call
  /// this.
  template <class Test>
  void forget_if(Test has_ended) {
    std::erase_if(watched_, [&](const auto& each) { return has_ended(catalog_[each.first].pid); });
    std::erase_if(latest_, [&](const auto& each) { return !watched_.contains(each.second); });
  }

  [[nodiscard]] std::vector<std::int32_t> pids() const {
    std::vector<std::int32_t> all;
    for (const auto& each : latest_) all.push_back(each.first);
    return all;
  }

 private:
  catalog& catalog_;
  std::size_t frames_seen_;
  std::map<image_id, jit_files> watched_;
  std::map<std::int32_t, image_id> latest_;
  std::map<std::int32_t, std::pair<file, std::string>> unclaimed_dumps_;
};

}  // namespace opcore::detail
