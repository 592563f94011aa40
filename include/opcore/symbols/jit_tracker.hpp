#pragma once

#include <opcore/symbols/jit_files.hpp>

namespace opcore::detail {

/// Keeps the generated code of all processes in a catalog named.
class jit_tracker {
 public:
  /// Describes the process behind an anonymous image.
  using process_finder = std::function<jit_files::process(const image&)>;

  /// What a poll found, for the recorder to store.
  struct news {
    std::vector<std::pair<image_id, symbol>> names;
    std::vector<code_load> loads;
  };

  jit_tracker(catalog& catalog, process_finder find)
      : catalog_{catalog}, find_{std::move(find)}, frames_seen_{catalog.frame_count()} {}

  /// Starts to follow a process's files, unless that has been done. Its first sample does so too.
  jit_files& watch(image_id generated_code) {
    return memoized(watched_, generated_code, [&] {
      latest_[catalog_[generated_code].pid] = generated_code;
      return jit_files{generated_code, find_(catalog_[generated_code])};
    });
  }

  /// The dump may be mapped before or after the first generated code.
  void add_dump(std::int32_t pid, file dump, const std::string& path) {
    unclaimed_dumps_[pid][path] = std::move(dump);
  }

  /// Looks through the frames that are new since the last call.
  void note_frames() {
    for (; frames_seen_ < catalog_.frame_count(); ++frames_seen_) {
      const frame next = catalog_[frame_id(frames_seen_)];
      if (catalog_[next.image].kind == image_kind::anonymous)
        watch(next.image).add_sampled(next.offset);
    }
  }

  news poll() {
    note_frames();
    for (const auto& [pid, id] : latest_)
      if (auto dumps = unclaimed_dumps_.extract(pid))
        for (auto& [path, dump] : dumps.mapped())
          watched_.at(id).follow_dump(std::move(dump), path);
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
    std::erase_if(unclaimed_dumps_, [&](const auto& each) { return has_ended(each.first); });
  }

  /// Goes on from the tracker of another catalog, for the images that were `carried` into ours.
  void succeed(jit_tracker& earlier, const std::map<image_id, image_id>& carried) {
    for (auto& [old, files] : earlier.watched_) {
      const auto now = carried.find(old);
      if (now == carried.end()) continue;
      files.restart(now->second);
      watched_.emplace(now->second, std::move(files));
      const std::int32_t pid = catalog_[now->second].pid;
      if (earlier.latest_[pid] == old) latest_[pid] = now->second;
    }
    unclaimed_dumps_ = std::move(earlier.unclaimed_dumps_);
  }

  [[nodiscard]] std::vector<std::int32_t> pids() const {
    std::vector<std::int32_t> all;
    for (const auto& each : latest_) all.push_back(each.first);
    for (const auto& each : unclaimed_dumps_) all.push_back(each.first);
    return all;
  }

 private:
  catalog& catalog_;
  process_finder find_;
  std::size_t frames_seen_;
  std::map<image_id, jit_files> watched_;
  std::map<std::int32_t, image_id> latest_;
  std::map<std::int32_t, std::map<std::string, file>> unclaimed_dumps_;
};

}  // namespace opcore::detail
