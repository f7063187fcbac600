//! Partition trees that place keywords on peers for exact, prefix, suffix and infix search.
