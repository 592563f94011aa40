// The whole engine. Its object file is linked twice, so a definition that is not inline fails.
#include "whole_engine.hpp"

bool note_table(const void* address) noexcept;

[[maybe_unused]] static const bool is_noted = note_table(&opcore::detail::generic_events());
