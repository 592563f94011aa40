#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/formats/detail/terminal/status_line.hpp>

namespace opcore::detail {

/// Shows on a terminal how work that takes over half a second gets on, until there is output.
class progress_line final : progress_listener {
 public:
  explicit progress_line(std::string_view tool) : tool_{tool} {
    if (::isatty(STDERR_FILENO) != 0) current = this;
  }
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() { make_way(); }

 private:
  void hear(std::string_view work, std::uint64_t done, std::uint64_t all) override {
    if (now() < next_time_) return;
    next_time_ = now() + 100'000'000;
    line_.show(all != 0 ? fmt::format("{}: {}, {}%", tool_, work, 100 * std::min(done, all) / all)
                        : fmt::format("{}: {}, {} s", tool_, work,
                                      (now() - started_ + 500'000'000) / 1'000'000'000));
  }

  void make_way() override {
    line_.clear();
    current = nullptr;
  }

  std::string_view tool_;
  std::uint64_t started_ = now();
  std::uint64_t next_time_ = started_ + 500'000'000;
  status_line line_;
};

}  // namespace opcore::detail
