// AVX2 and FMA. Products come from vpmaddubsw, whose pairs cannot saturate because levels are
// below 128. They are added in 16 bits for as long as `narrow_run` proves safe, which takes two
// instructions for 32 products where widening each time takes three.
#include <immintrin.h>

#include "tiles.h"

namespace lutlm {
namespace {

LUTLM_INLINE __m256i load(const void* at) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(at));
}
LUTLM_INLINE __m128i load_half(const void* at) {
  return _mm_loadu_si128(static_cast<const __m128i*>(at));
}
LUTLM_INLINE void store(void* at, __m256i bytes) {
  _mm256_storeu_si256(static_cast<__m256i*>(at), bytes);
}

// Sums over blocks `first` to `stop`. Each input gets rows 0-7 and rows 8-15.
template <int N, bool Sparse>
LUTLM_INLINE void narrow_products(BlockRow<Sparse> row, ptrdiff_t first, ptrdiff_t stop,
                                  const uint8_t* const* inputs, __m256i (&sums)[N][2]) {
  __m256i narrow[N][2];
  for (int n = 0; n < N; n++) narrow[n][0] = narrow[n][1] = _mm256_setzero_si256();
  for (ptrdiff_t block = first; block < stop; block++) {
    const __m256i upper = load(row.weights(block)), lower = load(row.weights(block) + 32);
    for (int n = 0; n < N; n++) {
      const __m256i four = _mm256_set1_epi32(four_bytes(inputs[n] + row.column(block)));
      narrow[n][0] = _mm256_add_epi16(narrow[n][0], _mm256_maddubs_epi16(four, upper));
      narrow[n][1] = _mm256_add_epi16(narrow[n][1], _mm256_maddubs_epi16(four, lower));
    }
  }
  for (int n = 0; n < N; n++)
    for (int half = 0; half < 2; half++)
      sums[n][half] = _mm256_madd_epi16(narrow[n][half], _mm256_set1_epi16(1));
}

template <int N, bool Sparse>
LUTLM_INLINE void products(const Blocks& blocks, int number, const uint8_t* const* inputs,
                           __m256i (&sums)[N][2]) {
  const BlockRow<Sparse> row(blocks, number);
  const int run = blocks.narrow_run, count = blocks.blocks_per_row;
  narrow_products<N>(row, 0, run, inputs, sums);
  for (int first = run; first < count; first += run) {
    __m256i more[N][2];
    narrow_products<N>(row, first, first + run < count ? first + run : count, inputs, more);
    for (int n = 0; n < N; n++)
      for (int half = 0; half < 2; half++)
        sums[n][half] = _mm256_add_epi32(sums[n][half], more[n][half]);
  }
}

LUTLM_INLINE __m256 add_exp2(__m256 total, __m256 logits) {
  const __m256 rounder = _mm256_set1_ps(kExp2Rounder);
  const __m256 x = _mm256_min_ps(_mm256_max_ps(logits, _mm256_set1_ps(kLowestLogit)),
                                 _mm256_set1_ps(kHighestLogit));
  const __m256 rounded = _mm256_add_ps(x, rounder);
  const __m256 fraction = _mm256_sub_ps(x, _mm256_sub_ps(rounded, rounder));
  __m256 power = _mm256_set1_ps(kExp2Terms[0]);
  for (int i = 1; i < 6; i++)
    power = _mm256_fmadd_ps(power, fraction, _mm256_set1_ps(kExp2Terms[i]));
  const __m256 whole = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(rounded), 23));
  return _mm256_fmadd_ps(power, whole, total);
}

LUTLM_INLINE float add_across(__m256 eight) {
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
  const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

struct Avx2 {
  static constexpr int kTile = 4;  // 8 of the 16 registers hold sums

  template <int N>
  static void sum_tile(const SparseSum stage, uint8_t* const* frames) {
    const uint8_t* inputs[N];
    for (int n = 0; n < N; n++) inputs[n] = frames[n] + stage.source;
    // Packing works within 128-bit halves, which leaves fours of rows in the order 0, 2, 1, 3.
    constexpr int kSwapMiddle = 0xD8;
    for (int row = 0; row < stage.blocks.block_rows; row++) {
      __m256i sums[N][2];
      products<N, true>(stage.blocks, row, inputs, sums);
      const int at = row * kBlockRows;
      const __m256i multipliers =
          _mm256_permute4x64_epi64(load(stage.multipliers + at), kSwapMiddle);
      for (int n = 0; n < N; n++) {
        const __m256i words =
            _mm256_packs_epi32(_mm256_add_epi32(sums[n][0], load(stage.bias + at)),
                               _mm256_add_epi32(sums[n][1], load(stage.bias + at + 8)));
        const __m256i rescaled = _mm256_mulhrs_epi16(words, multipliers);
        const __m128i bytes =
            _mm_shuffle_epi32(_mm_packs_epi16(_mm256_castsi256_si128(rescaled),
                                              _mm256_extracti128_si256(rescaled, 1)),
                              kSwapMiddle);
        _mm_storeu_si128(reinterpret_cast<__m128i*>(frames[n] + stage.target + at),
                         _mm_adds_epi8(bytes, load_half(frames[n] + stage.addend + at)));
      }
    }
  }

  template <int N>
  static void softmax_tile(const Softmax node, const uint8_t* const* inputs, float* logits,
                           float* sums) {
    const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
    for (int row = 0; row < node.blocks.block_rows; row++) {
      __m256i whole[N][2];
      products<N, false>(node.blocks, row, inputs, whole);
      for (int half = 0; half < 2; half++) {
        const int at = row * kBlockRows + 8 * half;
        const __m256 scales = _mm256_loadu_ps(node.scales + at);
        const __m256 biases = _mm256_loadu_ps(node.biases + at);
        for (int n = 0; n < N; n++)
          _mm256_storeu_ps(logits + n * rows + at,
                           _mm256_fmadd_ps(_mm256_cvtepi32_ps(whole[n][half]), scales, biases));
      }
    }
    // A pass of its own, because the products leave no registers for these constants.
    __m256 totals[N];
    for (int n = 0; n < N; n++) totals[n] = _mm256_setzero_ps();
    for (ptrdiff_t at = 0; at < rows; at += 8)
      for (int n = 0; n < N; n++)
        totals[n] = add_exp2(totals[n], _mm256_loadu_ps(logits + n * rows + at));
    for (int n = 0; n < N; n++) sums[n] = add_across(totals[n]);
  }
};

void quantise(const Quantiser& shared, Frames frames) {
  const Quantiser stage = shared;  // a copy, which the byte stores cannot alias
  __m256i thresholds[kCodes];
  for (int t = 0; t < stage.threshold_count; t++)
    thresholds[t] = _mm256_set1_epi8(stage.thresholds[t]);
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    for (int at = 0; at < stage.width; at += kVectorBytes) {
      const __m256i sums[2] = {load(frame + stage.source + at),
                               load(frame + stage.source + at + 32)};
      __m256i symbols[2] = {_mm256_setzero_si256(), _mm256_setzero_si256()};
      for (int t = 0; t < stage.threshold_count; t++)
        for (int half = 0; half < 2; half++)
          symbols[half] =
              _mm256_sub_epi8(symbols[half], _mm256_cmpgt_epi8(sums[half], thresholds[t]));
      for (int half = 0; half < 2; half++)
        store(frame + stage.target + at + 32 * half, symbols[half]);
    }
  }
}

// vpshufb reaches 16 bytes, so it looks the values up in each state's row for each gate. Adding
// 0x70 with saturation sets the top bit for machines in any other state, which then get 0.
LUTLM_INLINE __m256i look_up(const uint8_t* transitions, __m256i cells, __m256i gates,
                             __m256i values) {
  __m256i index = _mm256_or_si256(_mm256_and_si256(cells, _mm256_set1_epi8(-16)), values);
  __m256i found[4] = {};
#pragma GCC unroll 2
  for (int state = 0; state < kCodes; state++) {
    const __m256i here = _mm256_adds_epu8(index, _mm256_set1_epi8(0x70));
    for (int gate = 0; gate < 4; gate++) {
      const __m128i row = load_half(transitions + gate * kGateBytes + state * kCodes);
      found[gate] =
          _mm256_or_si256(found[gate], _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(row), here));
    }
    index = _mm256_sub_epi8(index, _mm256_set1_epi8(kCodes));
  }
  const __m256i odd = _mm256_slli_epi16(gates, 7), high = _mm256_slli_epi16(gates, 6);
  return _mm256_blendv_epi8(_mm256_blendv_epi8(found[0], found[1], odd),
                            _mm256_blendv_epi8(found[2], found[3], odd), high);
}

void table(const Table& shared, Frames frames) {
  const Table stage = shared;
  for (int at = 0; at < stage.width; at += 32) {
    const int bank = at / stage.bank_size;
    const __m256i levels = _mm256_broadcastsi128_si256(load_half(stage.levels + bank * kCodes));
    for (int lane = 0; lane < frames.count; lane++) {
      uint8_t* part = frames.first + lane * frames.stride + at;
      const __m256i cells =
          look_up(stage.transitions + bank * kTableBytes, load(part + stage.cells),
                  load(part + stage.gate), load(part + stage.value));
      store(part + stage.cells, cells);
      store(part + stage.target,
            _mm256_shuffle_epi8(levels, _mm256_and_si256(cells, _mm256_set1_epi8(15))));
    }
  }
}

}  // namespace

const Kernel kAvx2Kernel = {"avx2", tiled_sparse_sum<Avx2>, quantise, table, tiled_softmax<Avx2>};

}  // namespace lutlm
