#pragma once

// Comes before any Highway header. Kernels need vectors of a fixed size, and each further target costs compile time:
// they are built for AVX2, AVX-512, NEON and the compiler's baseline.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#else
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV | HWY_NEON | HWY_NEON_BF16)
#endif
