#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/formats/browser.hpp>
#include <opcore/formats/detail/browser/analyst.hpp>
#include <opcore/formats/detail/browser/background_job.hpp>
#include <opcore/formats/detail/browser/window.hpp>
#include <opcore/formats/detail/terminal/screen.hpp>

namespace opcore::detail::browser {

/// Joins the terminal, the window and the work that the window wants done. Only the job's thread
/// touches a dataset while the screen is up, so a key is always answered at once.
class session {
 public:
  session(const std::function<dataset(inlined_frames)>& load, const browser_options& options)
      : load_{load}, options_{options} {
    window_.wanted.inlines = options.inlines;
    serve({window_.wanted, true})();
  }

  std::vector<notice> run() {
    constexpr int idle_milliseconds = 250;
    for (terminal_screen screen;;) {
      try {
        job_.finish_if_done();
      } catch (const error& failure) {
        give_up(failure);
      }
      if (!job_.is_running()) start_job();
      screen.show(window_.draw(terminal_screen::width(), terminal_screen::height()));
      // Keys that have piled up are all taken before the next drawing.
      for (std::string key = screen.next_key(idle_milliseconds, job_.descriptor()); !key.empty();
           key = screen.next_key(0)) {
        if (key == terminal_screen::leave || !window_.press(key))
          return window_.state().profile->warnings;
        if (!job_.is_running()) window_.status.clear();
      }
    }
  }

 private:
  using file_state = std::tuple<ino_t, off_t, std::uint64_t>;

  struct request {
    window::wishes wanted;
    bool loads = false;
    bool tree = false;
    std::optional<std::uint64_t> code{};             ///< A function's identity.
    std::shared_ptr<const profile_snapshot> kept{};  ///< Set if the profile stays as it is.
  };

  [[nodiscard]] std::vector<file_state> file_states() const {
    std::vector<file_state> states;
    for (const std::string& path : options_.watched)
      if (file_status status{}; ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
        states.emplace_back(status.st_ino, status.st_size, to_nanoseconds(status.st_mtim));
    return states;
  }

  void start_job() {
    const window::wishes& wanted = window_.wanted;
    const view_state& state = window_.state();
    request next{wanted, false, window_.shows_tree()};
    if (window_.shows_code() && state.chosen != none) next.code = state[state.chosen].identity;
    if (wanted.shown != shown_.shown || wanted.inlines != shown_.inlines) {
      window_.status = "Working...";
      next.loads = wanted.inlines != shown_.inlines;
    } else if (window_.wants_tree() || window_.wants_code() != none) {
      next.kept = state.profile;
    } else if (wanted.follows && now() >= next_load_ && file_states() != loaded_) {
      next.loads = true;
    } else {
      return;
    }
    job_.start([this, next] { return serve(next); });
  }

  /// On the job's thread. The present pane gets its snapshot together with the profile's, so that a
  /// growing recording does not flicker.
  background_job::finish serve(const request& asked) {
    const std::uint64_t began = now();
    std::shared_ptr<analyst> source = analyst_;
    std::shared_ptr<const profile_snapshot> profile = asked.kept;
    if (asked.loads) loaded_ = file_states();
    if (!profile) {
      source = std::make_shared<analyst>(
          asked.loads ? load_(asked.wanted.inlines) : source->whole(), asked.wanted.shown);
      profile = std::make_shared<profile_snapshot>(source->profile());
    }
    std::shared_ptr<const tree_snapshot> tree;
    std::shared_ptr<const code_snapshot> code;
    if (asked.tree) tree = std::make_shared<tree_snapshot>(source->tree());
    const auto& all = profile->functions;
    if (const auto meant = std::ranges::find_if(
            all, [&](const function_entry& each) { return each.identity == asked.code; });
        meant != all.end())
      code = std::make_shared<code_snapshot>(source->code(meant - all.begin(), options_));
    analyst_ = source;
    // Following takes at most a quarter of a core.
    if (asked.loads)
      next_load_ = now() + std::max<std::uint64_t>(1'000'000'000, 3 * (now() - began));
    return [=, this] {
      const view_state& state = window_.state();
      shown_ = asked.wanted;
      window_.status.clear();
      window_.take(profile, tree || !asked.kept ? tree : state.tree,
                   code || !asked.kept ? code : state.code);
    };
  }

  /// What is on the screen stays, and is not asked for again.
  void give_up(const error& failure) {
    window_.status = failure.what();
    window_.wanted = {shown_.shown, shown_.inlines, window_.wanted.follows};
    if (window_.wants_tree() || window_.wants_code() != none) window_.show_functions();
  }

  const std::function<dataset(inlined_frames)>& load_;
  const browser_options& options_;
  window window_;
  window::wishes shown_;
  // While a job runs, only it uses these three.
  std::shared_ptr<analyst> analyst_;
  std::vector<file_state> loaded_;
  std::uint64_t next_load_ = 0;
  background_job job_;  // Last, so that its thread ends first.
};

}  // namespace opcore::detail::browser

OPCORE_API std::vector<opcore::notice> opcore::browse(
    const std::function<dataset(inlined_frames)>& load, const browser_options& options) {
  if (!detail::terminal_screen::is_available())
    throw error{"the browser needs a terminal that can move its cursor", "",
                "Check TERM. For a file or a pipe, use opreport."};
  return detail::browser::session{load, options}.run();
}
