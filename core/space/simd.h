// Selects the instruction sets that the kernels are compiled for. Include it before Highway.
#pragma once

#define HWY_WANT_AVX3_DL
// The kernels keep arrays of vectors, which the scalable targets do not allow. The bits below
// HWY_AVX3_DL are the x86 targets that later versions of Highway prefer to it, such as
// HWY_AVX3_ZEN4 and HWY_AVX3_SPR. Those processors must run the VNNI kernels, which are written for
// HWY_AVX3_DL.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3_DL - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
