// Vectors of 16-bit integers, for whichever instruction set the including file is built for.
// Every operation gives the same bits on each, so training does too.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(LUTLM_ARM_KERNELS) && !defined(LUTLM_PLAIN_LANES)
#include <arm_neon.h>
#endif

namespace lutlm {
namespace {

// `add` and `subtract` saturate, `times` and the sums wrap, and `scaled` is round(a * b / 2^15).
// It is never given -2^15 twice, where the instruction sets differ.
#if defined(__AVX512BW__)

constexpr int kLanes = 32;
using Lanes = __m512i;
using Sums = __m512i;

inline Lanes load(const int16_t* at) { return _mm512_loadu_si512(at); }
inline void store(int16_t* at, Lanes a) { _mm512_storeu_si512(at, a); }
inline Lanes all(int16_t value) { return _mm512_set1_epi16(value); }
inline Lanes all_of(uint32_t twice) { return _mm512_set1_epi32(static_cast<int32_t>(twice)); }
inline Lanes add(Lanes a, Lanes b) { return _mm512_adds_epi16(a, b); }
inline Lanes subtract(Lanes a, Lanes b) { return _mm512_subs_epi16(a, b); }
inline Lanes times(Lanes a, Lanes b) { return _mm512_mullo_epi16(a, b); }
inline Lanes scaled(Lanes a, Lanes b) { return _mm512_mulhrs_epi16(a, b); }
inline Lanes lower(Lanes a, Lanes b) { return _mm512_min_epi16(a, b); }
inline Lanes higher(Lanes a, Lanes b) { return _mm512_max_epi16(a, b); }
inline Lanes both(Lanes a, Lanes b) { return _mm512_and_si512(a, b); }
inline Lanes signed_as(Lanes a, Lanes b) {
  const Lanes kept = _mm512_maskz_mov_epi16(_mm512_test_epi16_mask(b, b), a);
  return _mm512_mask_sub_epi16(kept, _mm512_cmplt_epi16_mask(b, all(0)), all(0), a);
}
inline Sums no_sums() { return _mm512_setzero_si512(); }
inline Sums add_products(Sums sums, Lanes a, Lanes b) { return _mm512_dpwssd_epi32(sums, a, b); }
inline __m128i folded(Sums sums) {
  const __m256i eight =
      _mm256_add_epi32(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64(sums, 1));
  return _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
}
inline Sums paired(Sums a, Sums b) {
  return _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
}

#elif defined(__AVX2__)

constexpr int kLanes = 16;
using Lanes = __m256i;
using Sums = __m256i;

inline Lanes load(const int16_t* at) { return _mm256_loadu_si256((const __m256i*)at); }
inline void store(int16_t* at, Lanes a) { _mm256_storeu_si256((__m256i*)at, a); }
inline Lanes all(int16_t value) { return _mm256_set1_epi16(value); }
inline Lanes all_of(uint32_t twice) { return _mm256_set1_epi32(static_cast<int32_t>(twice)); }
inline Lanes add(Lanes a, Lanes b) { return _mm256_adds_epi16(a, b); }
inline Lanes subtract(Lanes a, Lanes b) { return _mm256_subs_epi16(a, b); }
inline Lanes times(Lanes a, Lanes b) { return _mm256_mullo_epi16(a, b); }
inline Lanes scaled(Lanes a, Lanes b) { return _mm256_mulhrs_epi16(a, b); }
inline Lanes lower(Lanes a, Lanes b) { return _mm256_min_epi16(a, b); }
inline Lanes higher(Lanes a, Lanes b) { return _mm256_max_epi16(a, b); }
inline Lanes both(Lanes a, Lanes b) { return _mm256_and_si256(a, b); }
inline Lanes signed_as(Lanes a, Lanes b) { return _mm256_sign_epi16(a, b); }
inline Sums no_sums() { return _mm256_setzero_si256(); }
inline Sums add_products(Sums sums, Lanes a, Lanes b) {
  return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}
inline __m128i folded(Sums sums) {
  return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}
inline Sums paired(Sums a, Sums b) {
  return _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

#elif defined(LUTLM_ARM_KERNELS) && !defined(LUTLM_PLAIN_LANES)

constexpr int kLanes = 8;
using Lanes = int16x8_t;
using Sums = int32x4_t;

inline Lanes load(const int16_t* at) { return vld1q_s16(at); }
inline void store(int16_t* at, Lanes a) { vst1q_s16(at, a); }
inline Lanes all(int16_t value) { return vdupq_n_s16(value); }
inline Lanes add(Lanes a, Lanes b) { return vqaddq_s16(a, b); }
inline Lanes subtract(Lanes a, Lanes b) { return vqsubq_s16(a, b); }
inline Lanes times(Lanes a, Lanes b) {
  return vreinterpretq_s16_u16(vmulq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}
inline Lanes scaled(Lanes a, Lanes b) { return vqrdmulhq_s16(a, b); }
inline Lanes lower(Lanes a, Lanes b) { return vminq_s16(a, b); }
inline Lanes higher(Lanes a, Lanes b) { return vmaxq_s16(a, b); }
inline Lanes both(Lanes a, Lanes b) { return vandq_s16(a, b); }
inline Lanes signed_as(Lanes a, Lanes b) { return times(a, lower(higher(b, all(-1)), all(1))); }
inline Sums no_sums() { return vdupq_n_s32(0); }
inline Sums add_products(Sums sums, Lanes a, Lanes b) {
  return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b)), a, b);
}
inline uint32_t total(Sums sums) { return vaddvq_u32(vreinterpretq_u32_s32(sums)); }

#else

constexpr int kLanes = 16;
struct Lanes {
  int16_t lane[kLanes];
};
using Sums = uint32_t;

template <typename Operation>
inline Lanes each(const Lanes& a, const Lanes& b, Operation operation) {
  Lanes result;
  for (int i = 0; i < kLanes; i++)
    result.lane[i] = static_cast<int16_t>(operation(a.lane[i], b.lane[i]));
  return result;
}
inline int saturated(int value) {
  return value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value;
}

inline Lanes load(const int16_t* at) {
  Lanes a;
  std::memcpy(a.lane, at, sizeof a);
  return a;
}
inline void store(int16_t* at, const Lanes& a) { std::memcpy(at, a.lane, sizeof a); }
inline Lanes all(int16_t value) {
  return each({}, {}, [value](int, int) { return value; });
}
inline Lanes add(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return saturated(x + y); });
}
inline Lanes subtract(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return saturated(x - y); });
}
inline Lanes times(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return x * y; });
}
inline Lanes scaled(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return (x * y + (1 << 14)) >> 15; });
}
inline Lanes lower(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return x < y ? x : y; });
}
inline Lanes higher(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return x > y ? x : y; });
}
inline Lanes both(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return x & y; });
}
inline Lanes signed_as(const Lanes& a, const Lanes& b) {
  return each(a, b, [](int x, int y) { return y < 0 ? -x : y ? x : 0; });
}
inline Sums no_sums() { return 0; }
inline Sums add_products(Sums sums, const Lanes& a, const Lanes& b) {
  for (int i = 0; i < kLanes; i++) sums += static_cast<uint32_t>(a.lane[i] * b.lane[i]);
  return sums;
}
inline uint32_t total(Sums sums) { return sums; }

#endif

#if defined(__AVX2__)

inline uint32_t total(Sums sums) {
  __m128i four = folded(sums);
  four = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0x4E));
  return _mm_cvtsi128_si32(_mm_add_epi32(four, _mm_shuffle_epi32(four, 0xB1)));
}
inline void store_totals(uint32_t* at, Sums a, Sums b, Sums c, Sums d) {
  _mm_storeu_si128((__m128i*)at, folded(paired(paired(a, c), paired(b, d))));
}

#else

inline Lanes all_of(uint32_t twice) { return all(static_cast<int16_t>(twice)); }
inline void store_totals(uint32_t* at, Sums a, Sums b, Sums c, Sums d) {
  at[0] = total(a), at[1] = total(b), at[2] = total(c), at[3] = total(d);
}

#endif

}  // namespace
}  // namespace lutlm
