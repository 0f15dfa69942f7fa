find_library(XXHASH_LIBRARY NAMES libxxhash.a xxhash REQUIRED)
recurra_component(graph ${XXHASH_LIBRARY})
