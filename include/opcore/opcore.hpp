#pragma once

// All that a custom report needs. docs/library.md is the guide.
#include <opcore/core.hpp>
#include <opcore/import/open.hpp>
#include <opcore/symbols/symbolizer.hpp>
