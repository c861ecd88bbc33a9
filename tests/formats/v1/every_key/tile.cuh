struct Plan {};

inline Plan repack(const void*, void*, int) { return {}; }
