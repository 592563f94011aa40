#include "whole_engine.hpp"

const void* events_in_second_unit() { return &opcore::detail::generic_events(); }
