#pragma once

// Aggregation over your own sources and tables. It is all that the target opcore::core offers.
#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/filter.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/analysis/samples.hpp>
#include <opcore/model/memory_source.hpp>
