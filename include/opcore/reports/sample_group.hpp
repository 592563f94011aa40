#pragma once

#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/dataset.hpp>

namespace opcore {

/// The samples of one event that a policy put together, as the head of a tree or a graph.
struct sample_group : row {
  dataset source;     ///< Keeps the group's names valid, while its source and table exist.
  sample_view first;  ///< Tells whatever the group's samples have in common.
};

}  // namespace opcore
