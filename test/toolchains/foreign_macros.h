#pragma once

// The lower-case macros of Qt and of windows.h. The real ones mostly expand to nothing, which can
// still compile; these make every use an error, even in a template that nobody instantiates.
#define slots @
#define signals @
#define emit @
#define foreach @
#define forever @
#define near @
#define far @
#define small @
#define interface @
#define pascal @
