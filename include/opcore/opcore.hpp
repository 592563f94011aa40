#pragma once

// All that a custom report needs. docs/library.md is the guide.
#include <opcore/core.hpp>
#include <opcore/formats/exports.hpp>
#include <opcore/formats/jsonl.hpp>
#include <opcore/formats/recording.hpp>
#include <opcore/formats/tables.hpp>
#include <opcore/import/open.hpp>
#include <opcore/reports/annotate.hpp>
#include <opcore/symbols/symbolizer.hpp>
