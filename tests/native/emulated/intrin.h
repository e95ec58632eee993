// MSVC has this header.
