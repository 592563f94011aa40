#pragma once

#include <memory>
#include <opcore/analysis/sample_view.hpp>
#include <range/v3/view/facade.hpp>

namespace opcore {
namespace detail {

template <SampleSource Source>
class sample_range : public ranges::view_facade<sample_range<Source>, ranges::finite> {
 public:
  sample_range() = default;
  template <SymbolTable Table>
  sample_range(Source& source, Table& table, inlined_frames inlines)
      : state_{std::make_shared<state>(state{
            source,
            std::make_shared<naming>(source.catalog(), any_symbol_table::of(table), inlines)})} {}

 private:
  friend ranges::range_access;

  /// Views are copied into pipelines, and all copies read the one stream.
  struct state {
    Source& source;
    std::shared_ptr<naming> names;
    std::span<const sample> rest{};
    bool has_ended = false;

    bool at_end() {
      if (rest.empty() && !has_ended) rest = source.next_batch();
      return has_ended = rest.empty();
    }
  };

  struct cursor {
    using single_pass = std::true_type;
    state* stream = nullptr;

    [[nodiscard]] sample_view read() const { return {stream->rest.front(), *stream->names}; }
    [[nodiscard]] bool equal(ranges::default_sentinel_t /*end*/) const { return stream->at_end(); }
    void next() const {
      stream->rest = stream->rest.subspan(1);
      stream->at_end();
    }
  };

  [[nodiscard]] cursor begin_cursor() const {
    state_->at_end();
    return {state_.get()};
  }

  std::shared_ptr<state> state_;
};

}  // namespace detail

/// A source's samples as a single-pass range-v3 view of `sample_view`. It holds one batch at a
/// time, and gives each sample in order, with its own time. The source and the table must outlive
/// it.
template <SampleSource Source, SymbolTable Table>
auto samples(Source& source, Table& table, inlined_frames inlines = inlined_frames::hidden) {
  return detail::sample_range<Source>{source, table, inlines};
}

}  // namespace opcore
