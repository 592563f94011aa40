#pragma once

#include <opcore/analysis/tally.hpp>
#include <opcore/base/ids.hpp>
#include <opcore/formats/detail/text/palette.hpp>
#include <opcore/model/event.hpp>
#include <opcore/model/recording_info.hpp>

// What the terminal browser shows. It is plain data with `printable` text, so that the screen can
// be drawn while another thread works on the dataset.
namespace opcore::detail::browser {

inline constexpr std::size_t none = ~std::size_t{0};

/// The samples that are shown.
struct scope {
  std::optional<event_id> event{};  ///< By default the first.
  std::string program{};            ///< All processes of one executable.
  std::optional<std::int32_t> pid{};
  std::optional<std::int32_t> tid{};

  friend bool operator==(const scope&, const scope&) = default;
};

/// An entry of a menu.
struct scope_choice {
  std::string label;
  tally amount;
  scope chosen;
};

struct waker_entry {
  std::string name{};
  std::string thread{};
  tally amount{};
};

struct function_entry {
  struct neighbour {
    std::size_t function = 0;
    tally amount{};
  };

  std::string name{};
  std::string whole_name{};
  std::string image{};
  std::uint64_t identity = 0;  ///< The same when the profile is loaded again.
  ink box = ink::other_box;
  bool is_inlined = false;
  tally self{};
  tally inclusive{};
  std::vector<neighbour> callers{};  ///< Heaviest first, as are the next.
  std::vector<neighbour> callees{};
  std::vector<waker_entry> wakers{};  ///< Of the waits in it and its callees.
};

struct profile_snapshot {
  std::string title;
  event measured;
  tally total;
  std::vector<function_entry> functions;
  std::array<std::vector<std::size_t>, 2> orders;  ///< By self and by inclusive cost.
  std::vector<scope_choice> events;
  std::vector<scope_choice> processes;
  std::vector<scope_choice> threads;
  std::vector<notice> warnings;
  std::optional<notice> stacks;
};

/// A call tree, depth first and heaviest first. Node 0 is the whole, and has no function.
struct tree_snapshot {
  struct node {
    std::size_t function = none;
    std::size_t depth = 0;
    std::size_t parent = 0;
    std::size_t end = 0;     ///< The first node that is not below it.
    std::uint64_t path = 0;  ///< The same when the profile is loaded again.
    tally self{};
    tally inclusive{};
  };
  std::vector<node> nodes;
};

/// A line of source, an instruction, or a heading between them.
struct code_row {
  std::string label{};  ///< Its number or address.
  std::string text{};
  tally self{};
  tally calls{};
  ink look = ink::plain;
};

struct code_listing_rows {
  std::string title;
  std::vector<code_row> rows;
};

struct code_snapshot {
  std::uint64_t function = 0;  ///< Its identity.
  code_listing_rows source;
  code_listing_rows assembly;
  std::vector<notice> warnings;
};

}  // namespace opcore::detail::browser
