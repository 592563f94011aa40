#pragma once

#include <opcore/symbols/file_symbols.hpp>
#include <opcore/symbols/symbolizer.hpp>

namespace opcore {

OPCORE_API std::string demangle(std::string_view name) { return detail::demangled(name); }

OPCORE_API symbolizer::symbolizer(const search_paths& paths)
    : files_{std::make_shared<detail::file_symbols>(paths)} {}

}  // namespace opcore
