#pragma once

// Marks a function that the library opcore::compiled defines. Without that library, each public
// header ends by including the definitions, which are then inline.
#ifdef OPCORE_COMPILED
#define OPCORE_API
#else
#define OPCORE_API inline
#endif
