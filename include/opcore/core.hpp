#pragma once

// Datasets, tables, trees, graphs and comparisons of your own sources and symbol tables. It is all
// that the target opcore::core offers.
#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/dataset.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/analysis/samples.hpp>
#include <opcore/model/memory_source.hpp>
#include <opcore/reports/call_graph.hpp>
#include <opcore/reports/call_tree.hpp>
#include <opcore/reports/calls.hpp>
#include <opcore/reports/diff.hpp>
