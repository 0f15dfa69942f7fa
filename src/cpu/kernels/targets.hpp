#pragma once

// Comes before any Highway header. Kernels need vectors of a fixed size, and each further target costs compile time:
// they are built for AVX-512, AVX2, NEON and a baseline.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
