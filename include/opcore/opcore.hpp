#pragma once

// All that a custom report needs. docs/library.md is the guide.
#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/filter.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/analysis/samples.hpp>
#include <opcore/model/memory_source.hpp>
#include <opcore/open.hpp>
#include <opcore/symbols/symbolizer.hpp>
