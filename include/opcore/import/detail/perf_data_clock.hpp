#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/base/io/input_file.hpp>

namespace opcore::detail {

/// Relates the times of a perf.data file from this machine to those of its files. perf's clock is
/// not the calendar's, so there are two estimates: from the file's creation, and from the boot.
class perf_data_clock {
 public:
  explicit perf_data_clock(const input_file& input)
      : created_{input.created()}, written_{to_nanoseconds(input.origin().st_mtim)} {}

  /// Call with the time of each mapping, in order.
  void note(std::uint64_t time) { first_ = first_ != 0 ? first_ : time; }

  [[nodiscard]] bool is_this_boot() const { return written_ >= boot_; }
  /// Nanoseconds since 1970, to within the drift of perf's clock.
  [[nodiscard]] std::uint64_t on_calendar(std::uint64_t time) const { return boot_ + time; }
  [[nodiscard]] bool is_after_recording(std::uint64_t changed) const { return changed > written_; }

  /// Whether a file's time `changed` may be after it was mapped at `time`; 0 is before the
  /// recording.
  [[nodiscard]] bool may_be_later(std::uint64_t changed, std::uint64_t time) const {
    constexpr std::uint64_t drift = 250'000'000;
    constexpr std::uint64_t quickest_recording = 50'000'000;
    if (changed > (created_ != 0 ? created_ + excess(time, first_) : written_)) return true;
    // A copy or a pipe was created at any later time, so only the boot says anything.
    const bool is_original = created_ != 0 && written_ >= created_ + quickest_recording;
    return !is_original && time != 0 && is_this_boot() && changed > on_calendar(time) + drift;
  }

 private:
  std::uint64_t created_;
  std::uint64_t written_;
  std::uint64_t boot_ = now(CLOCK_REALTIME) - now();
  std::uint64_t first_ = 0;
};

}  // namespace opcore::detail
