#pragma once

#include <opcore/analysis/granularity.hpp>
#include <opcore/formats/detail/browser/code_pane.hpp>
#include <opcore/formats/detail/browser/flame_pane.hpp>
#include <opcore/formats/detail/browser/function_pane.hpp>
#include <opcore/formats/detail/browser/menu_pane.hpp>
#include <opcore/formats/detail/browser/neighbour_pane.hpp>
#include <opcore/formats/detail/browser/tree_pane.hpp>

namespace opcore::detail::browser {

inline constexpr const char* key_list =
    R"(1 to 6, Tab   functions, callers, tree, flame graph, source, assembly
Up Down j k   move; also PgUp, PgDn, Space, Home (g) and End (G)
Enter         callers of a function; follow one; open a branch; zoom
Backspace     go back, or zoom out
Left Right    close or open a branch; move among boxes; scroll code (h l)
/  n  N       search; the next match, and the one before. Esc ends it
s             sort the functions by self or by inclusive cost
*             open the hottest path of the tree
.  ,          the next hottest line or instruction, and the one before
e  p  t       choose an event, a process or program, a thread
i             show inlined functions as frames of their own, or not
f             follow a growing recording, or hold it still
w             warnings, and how complete the stacks are
?  q          this list; leave

Shares are of the chosen event, process and thread. "self" of a line
includes the code inlined there. "calls" is all that it called.)";

/// The browser's screen and keys. It says what it wants to have computed, and never waits for that.
class window {
 public:
  struct wishes {
    scope shown{};
    inlined_frames inlines{};
    bool follows = true;
  };
  wishes wanted;
  std::string status;  ///< What is being worked on, or has gone wrong.

  [[nodiscard]] bool wants_tree() const { return shows_tree() && !state_.tree; }
  /// The function whose code is wanted, or `none`.
  [[nodiscard]] std::size_t wants_code() const {
    const bool is_wanted =
        shows_code() && state_.chosen != none &&
        (!state_.code || state_.code->function != state_[state_.chosen].identity);
    return is_wanted ? state_.chosen : none;
  }
  /// The function under the cursor stays chosen. The snapshots that are not given are dropped.
  void take(std::shared_ptr<const profile_snapshot> profile,
            std::shared_ptr<const tree_snapshot> tree, std::shared_ptr<const code_snapshot> code) {
    const auto& all = profile->functions;
    const auto same = state_.chosen != none ? std::ranges::find(all, state_[state_.chosen].identity,
                                                                &function_entry::identity)
                                            : all.end();
    state_.is_choice_made = state_.is_choice_made && same != all.end();
    state_.chosen = state_.is_choice_made ? same - all.begin()
                    : all.empty()         ? none
                                          : profile->orders[0][0];
    state_.profile = std::move(profile);
    state_.tree = std::move(tree);
    state_.code = std::move(code);
    state_.search();
    refresh();
  }
  [[nodiscard]] const view_state& state() const { return state_; }
  [[nodiscard]] bool shows_tree() const { return tab_ == tab::tree || tab_ == tab::flame; }
  [[nodiscard]] bool shows_code() const { return tab_ >= tab::source; }

  void show_functions() { open(tab::functions); }

  /// False if the user leaves.
  bool press(std::string key) {
    if (is_typing_) {
      type(key);
      return true;
    }
    static const std::map<std::string, std::string> aliases{
        {"j", "Down"}, {"k", "Up"}, {"h", "Left"}, {"l", "Right"}, {"g", "Home"}, {"G", "End"}};
    if (const auto alias = aliases.find(key); alias != aliases.end()) key = alias->second;
    if (key == "q" && !menu_) return false;
    pane* shown = current();
    if (shown != nullptr && shown->press(key)) return true;
    if (key == "/" || (key == "Esc" && !menu_ && !state_.query.empty())) {
      is_typing_ = key == "/";
      set_query("");
    } else if ((key == "n" || key == "N") && shown != nullptr) {
      shown->find(key == "n" ? 1 : -1);
    } else if (menu_) {
      close_menu(key);
    } else {
      press_anywhere(key);
    }
    return true;
  }

  std::vector<styled_line> draw(std::size_t width, std::size_t height) {
    const std::size_t body = std::max<std::size_t>(height, 6) - 4;
    pane* shown = current();
    std::vector<styled_line> lines{heading(width), tab_line()};
    const bool is_empty = state_.profile->functions.empty() && !menu_;
    std::vector<styled_line> middle{{{is_empty ? "There are no samples here." : "Working..."}}};
    if (shown != nullptr && !is_empty) middle = shown->draw(width, body);
    middle.resize(body);
    lines.insert(lines.end(), middle.begin(), middle.end());
    const std::size_t function = shown != nullptr ? shown->selected() : state_.chosen;
    lines.push_back(
        {{function != none ? elided(state_[function].whole_name, width) : "", ink::dim}});
    lines.push_back(last_line(shown));
    return lines;
  }

 private:
  enum class tab : std::uint8_t { functions, neighbours, tree, flame, source, assembly };
  static constexpr std::array tab_names{"Functions", "Callers", "Tree",
                                        "Flame",     "Source",  "Assembly"};

  /// Null while its snapshot is being made.
  pane* current() { return menu_ ? &*menu_ : below_menu(); }
  pane* below_menu() {
    const bool is_ready =
        !wants_tree() && (!shows_code() || (state_.chosen != none && wants_code() == none));
    return is_ready ? std::array<pane*, 6>{&functions_, &neighbours_, &tree_,
                                           &flame_,     &source_,     &assembly_}
                          .at(index(tab_))
                    : nullptr;
  }

  void refresh() {
    if (pane* shown = below_menu()) shown->refresh();
  }

  void open(tab next) {
    if (const pane* shown = current(); shown != nullptr && shown->selected() != none)
      state_.choose(shown->selected());
    tab_ = next;
    refresh();
  }

  void press_anywhere(const std::string& key) {
    const profile_snapshot& profile = *state_.profile;
    const std::size_t count = tab_names.size();
    scope present = wanted.shown;
    if (!profile.events.empty() && !present.event) present.event = profile.events[0].chosen.event;
    if (key.size() == 1 && key >= "1" && key <= "6") open(tab(key[0] - '1'));
    if (key == "Tab" || key == "BackTab")
      open(tab((index(tab_) + (key == "Tab" ? 1 : count - 1)) % count));
    if (key == "Esc" || key == "Backspace") show_functions();
    if (key == "Enter" && tab_ <= tab::neighbours)
      open(tab_ == tab::functions ? tab::neighbours : tab::source);
    if (key == "e") menu_.emplace(state_, "Events", profile.events, present);
    if (key == "p") menu_.emplace(state_, "Processes", profile.processes, present);
    if (key == "t") menu_.emplace(state_, "Threads", profile.threads, present);
    if (key == "w") menu_.emplace(state_, "Warnings", warning_text());
    if (key == "?") menu_.emplace(state_, "Keys", key_list);
    if (key == "f") wanted.follows = !wanted.follows;
    if (key == "i")
      wanted.inlines =
          wanted.inlines == inlined_frames::shown ? inlined_frames::hidden : inlined_frames::shown;
  }

  void close_menu(const std::string& key) {
    if (key == "Enter" && menu_->choice() != nullptr) wanted.shown = menu_->choice()->chosen;
    if (key != "Enter" && key != "Esc" && key != "q" && key != "Backspace" && key != "?") return;
    menu_.reset();
    if (std::exchange(has_searched_menu_, false)) set_query("");
  }

  void type(const std::string& key) {
    std::string query = state_.query;
    is_typing_ = key != "Enter" && key != "Esc" && (key != "Backspace" || !query.empty());
    if (key == "Esc") query.clear();
    if (key == "Backspace") query.resize(query.size() - last_character_size(query));
    if (utf8_length(key) == key.size()) query += key;
    if (query != state_.query) set_query(query);
    if (pane* shown = current(); shown != nullptr && (key == "Up" || key == "Down"))
      shown->find(key == "Down" ? 1 : -1);
  }

  /// The bytes of the last character.
  static std::size_t last_character_size(const std::string& text) {
    auto end = text.end();
    if (!text.empty()) utf8::prior(end, text.begin());
    return text.end() - end;
  }

  void set_query(const std::string& query) {
    has_searched_menu_ = menu_.has_value();
    // The match under the cursor stays there when the other rows come back.
    if (const pane* shown = current();
        query.empty() && !state_.query.empty() && shown != nullptr && shown->selected() != none)
      state_.choose(shown->selected());
    state_.query = query;
    state_.search();
    if (tab_ == tab::functions) functions_.refresh();
    if (pane* shown = current(); shown != nullptr && !query.empty()) shown->find(0);
  }

  [[nodiscard]] std::string warning_text() const {
    std::vector<notice> all = state_.profile->warnings;
    if (state_.profile->stacks) all.push_back(*state_.profile->stacks);
    std::string text = state_.profile->warnings.empty() ? "There are none.\n\n" : "";
    for (const notice& each : all)
      text += printable(each.text) + (each.remedy.empty() ? "" : "\n  " + printable(each.remedy)) +
              "\n\n";
    return text;
  }

  [[nodiscard]] styled_line heading(std::size_t width) const {
    const profile_snapshot& profile = *state_.profile;
    const scope& shown = wanted.shown;
    std::string text = amount_text(profile.total, profile.measured) +
                       (counts_samples(profile.measured) ? " samples" : "") + " of " +
                       printable(profile.measured.name);
    if (!shown.program.empty()) text += " in " + printable(base_name(shown.program));
    if (shown.pid) text += fmt::format(", process {}", *shown.pid);
    if (shown.tid) text += fmt::format(", thread {}", *shown.tid);
    if (!wanted.follows) text += ", held";
    const std::string warnings = profile.warnings.empty()
                                     ? ""
                                     : "  " + quantity(profile.warnings.size(), "warning") + " (w)";
    const std::size_t room = width - std::min(width, text_width(text) + warnings.size() + 2);
    return {{profile.title.empty() ? "" : elided(profile.title, room) + ": ", ink::bold},
            {text},
            {warnings, ink::warm}};
  }

  [[nodiscard]] styled_line tab_line() const {
    styled_line line;
    for (std::size_t i = 0; i < tab_names.size(); ++i) {
      const bool is_open = i == index(tab_);
      line.push_back({fmt::format("{}{} {}{}", is_open ? '[' : ' ', i + 1, tab_names.at(i),
                                  is_open ? ']' : ' '),
                      is_open ? ink::bold : ink::dim});
    }
    return line;
  }

  [[nodiscard]] styled_line last_line(const pane* shown) const {
    if (is_typing_ || (!state_.query.empty() && status.empty())) {
      const auto count = static_cast<std::uint64_t>(std::ranges::count(state_.found, true));
      const bool counts = !menu_ && !shows_code() && !state_.query.empty();
      return {{"/" + state_.query + (is_typing_ ? "_" : ""), ink::bold},
              {(counts ? "  " + quantity(count, "function") : "") +
                   (is_typing_ ? "" : "  n next  Esc clear"),
               ink::dim}};
    }
    if (!status.empty()) return {{printable(status), ink::warm}};
    return {{fmt::format("{}  / search  ? keys  q leave", shown != nullptr ? shown->hints() : ""),
             ink::dim}};
  }

  view_state state_;
  function_pane functions_{state_};
  neighbour_pane neighbours_{state_};
  tree_pane tree_{state_};
  flame_pane flame_{state_};
  code_pane source_{state_, &code_snapshot::source};
  code_pane assembly_{state_, &code_snapshot::assembly};
  std::optional<menu_pane> menu_;
  tab tab_ = tab::functions;
  bool is_typing_ = false;
  bool has_searched_menu_ = false;
};

}  // namespace opcore::detail::browser
