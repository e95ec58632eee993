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
LUTLM_INLINE __m256i load_twice(const void* at) {
  return _mm256_broadcastsi128_si256(load_half(at));
}
LUTLM_INLINE void store(void* at, __m256i bytes) {
  _mm256_storeu_si256(static_cast<__m256i*>(at), bytes);
}

using Words = LUTLM_SUMS(uint16_t, __m256i);

LUTLM_INLINE Words add_pairs(Words sums, __m256i four, __m256i weights) {
  return Words(_mm256_add_epi16(__m256i(sums), _mm256_maddubs_epi16(four, weights)));
}

// Sums over blocks `first` to `stop`. Each input gets rows 0-7 and rows 8-15.
template <int N>
LUTLM_INLINE void narrow_products(BlockRow row, ptrdiff_t first, ptrdiff_t stop,
                                  const uint8_t* const* inputs, __m256i (&sums)[N][2]) {
  Words narrow[N][2] = {};
  ptrdiff_t block = first;
  do {
    __m256i upper = load(row.weights(block)), lower = load(row.weights(block) + 32);
    LUTLM_HOLD_VECTOR(upper);  // or GCC loads them again for each input
    LUTLM_HOLD_VECTOR(lower);
    if constexpr (N > 1) row.prefetch(block);  // only a batch goes on to the next class
    for (int n = 0; n < N; n++) {
      const __m256i four = _mm256_set1_epi32(four_bytes(inputs[n] + row.column(block)));
      narrow[n][0] = add_pairs(narrow[n][0], four, upper);
      narrow[n][1] = add_pairs(narrow[n][1], four, lower);
    }
  } while (++block < stop);
  for (int n = 0; n < N; n++)
    for (int half = 0; half < 2; half++)
      sums[n][half] = _mm256_madd_epi16(__m256i(narrow[n][half]), _mm256_set1_epi16(1));
}

template <int N>
LUTLM_INLINE void products(const Blocks& blocks, int number, const uint8_t* const* inputs,
                           __m256i (&sums)[N][2]) {
  const BlockRow row(blocks, number);
  const int run = blocks.narrow_run, count = blocks.blocks_per_row;
  narrow_products<N>(row, 0, run, inputs, sums);
  for (int first = run; LUTLM_UNLIKELY(first < count); first += run) {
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
    for (int row = 0; row < stage.blocks.block_rows; row++) {
      __m256i sums[N][2];
      products<N>(stage.blocks, row, inputs, sums);
      const int at = row * kBlockRows;
      for (int n = 0; n < N; n++) {
        const __m256i packed =
            _mm256_packs_epi32(_mm256_add_epi32(sums[n][0], load(stage.bias + at)),
                               _mm256_add_epi32(sums[n][1], load(stage.bias + at + 8)));
        // Packing works within 128-bit halves, which swaps the two middle fours of rows.
        const __m256i rescaled = _mm256_mulhrs_epi16(_mm256_permute4x64_epi64(packed, 0xD8),
                                                     load(stage.multipliers + at));
        const __m256i total = _mm256_adds_epi16(
            rescaled, _mm256_cvtepi8_epi16(load_half(frames[n] + stage.addend + at)));
        _mm_storeu_si128(
            reinterpret_cast<__m128i*>(frames[n] + stage.target + at),
            _mm_packs_epi16(_mm256_castsi256_si128(total), _mm256_extracti128_si256(total, 1)));
      }
    }
  }

  template <int N>
  static void softmax_tile(const Softmax node, const uint8_t* const* inputs, float* logits,
                           float* sums) {
    const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
    for (int row = 0; row < node.blocks.block_rows; row++) {
      __m256i whole[N][2];
      products<N>(node.blocks, row, inputs, whole);
      for (int half = 0; half < 2; half++) {
        const int at = row * kBlockRows + 8 * half;
        const __m256 scales = _mm256_loadu_ps(node.scales + at);
        const __m256 biases = _mm256_loadu_ps(node.biases + at);
        for (int n = 0; n < N; n++)
          _mm256_storeu_ps(logits + n * rows + at,
                           _mm256_fmadd_ps(_mm256_cvtepi32_ps(whole[n][half]), scales, biases));
      }
    }
    if (node.addend_scale != 0) {
      for (int n = 0; n < N; n++) {
        const uint8_t* addends = inputs[n] + node.addend;
        for (ptrdiff_t at = 0; at < rows; at += 8) {
          const __m256 eight =
              _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(addends + at)));
          float* sum = logits + n * rows + at;
          _mm256_storeu_ps(
              sum, _mm256_fmadd_ps(eight, _mm256_set1_ps(node.addend_scale), _mm256_loadu_ps(sum)));
        }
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

// With the number of thresholds known, the loop unrolls and they stay in registers.
template <int Count>
void quantise_with(const Quantiser stage, Frames frames) {
  __m256i thresholds[Count];
  for (int t = 0; t < Count; t++)  // no sum exceeds the filler
    thresholds[t] = _mm256_set1_epi8(t < stage.threshold_count ? stage.thresholds[t] : INT8_MAX);
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    for (int at = 0; at < stage.width; at += 32) {
      const __m256i sums = load(frame + stage.source + at);
      __m256i symbols = _mm256_setzero_si256();
      for (int t = 0; t < Count; t++)
        symbols = _mm256_sub_epi8(symbols, _mm256_cmpgt_epi8(sums, thresholds[t]));
      store(frame + stage.target + at, symbols);
    }
  }
}

void quantise(const Quantiser& stage, Frames frames) {
  (stage.threshold_count < kFewGates ? quantise_with<kFewGates - 1>
                                     : quantise_with<kCodes - 1>)(stage, frames);
}

// vpshufb reaches only 16 bytes, so a bank's table takes 64 of them. Single loads through indices
// worked out in vectors are a third faster than that, and faster than gathers too.
void any_table(const Table stage, Frames frames) {
  alignas(32) uint32_t index_pairs[kMaxLanes][16];
  for (int at = 0; at < stage.width; at += 32) {
    const int bank = at / stage.bank_size;
    uint8_t* const first = frames.first + at;
    for (int lane = 0; lane < frames.count; lane++) {
      const uint8_t* part = first + lane * frames.stride;
      const __m256i states = _mm256_and_si256(load(part + stage.cells), _mm256_set1_epi8(-16));
      const __m256i low = _mm256_or_si256(states, load(part + stage.value));
      const __m256i gates =
          _mm256_and_si256(load(part + stage.gate), _mm256_set1_epi8(kFewGates - 1));
      store(index_pairs[lane], _mm256_unpacklo_epi8(low, gates));
      store(index_pairs[lane] + 8, _mm256_unpackhi_epi8(low, gates));
    }
    const uint8_t* transitions = stage.transitions + bank * kFewGates * kGateBytes;
    for (int lane = 0; lane < frames.count; lane++) {
      // Volatile, or the compiler gathers the bytes into vectors, which is slower.
      volatile uint8_t* cells = first + lane * frames.stride + stage.cells;
      LUTLM_UNROLL for (int pair = 0; pair < 16; pair++) {
        // Unpacking works within 128-bit halves, which swaps the two middle eights.
        const int machine = 2 * (pair & 3) + (pair & 4) * 4 + (pair & 8);
        const uint32_t indices = index_pairs[lane][pair];
        cells[machine] = transitions[indices & 0xFFFF];
        cells[machine + 1] = transitions[indices >> 16];
      }
    }
    const __m256i levels = load_twice(stage.levels + bank * kCodes);
    for (int lane = 0; lane < frames.count; lane++) {
      uint8_t* part = first + lane * frames.stride;
      const __m256i codes = _mm256_and_si256(load(part + stage.cells), _mm256_set1_epi8(15));
      store(part + stage.target, _mm256_shuffle_epi8(levels, codes));
    }
  }
}

// Each bit of a gate symbol, from the highest, chooses between two halves of the rows.
template <int Gates>
LUTLM_INLINE __m256i by_gate(const uint8_t* rows, __m256i gates, __m256i columns) {
  if constexpr (Gates == 1) {
    return _mm256_shuffle_epi8(load_twice(rows), columns);
  } else {
    constexpr int kHalf = Gates / 2, kBit = (kHalf > 1) + (kHalf > 2) + (kHalf > 4);
    return _mm256_blendv_epi8(by_gate<kHalf>(rows, gates, columns),
                              by_gate<kHalf>(rows + kHalf * kCodes, gates, columns),
                              _mm256_slli_epi16(gates, 7 - kBit));
  }
}

template <int Gates>
void gap_table(const Table stage, Frames frames) {
  for (int at = 0; at < stage.width; at += 32) {
    const int bank = at / stage.bank_size;
    const __m256i levels = load_twice(stage.levels + bank * kCodes);
    const uint8_t* gaps = stage.gaps + bank * Gates * kCodes;
    for (int lane = 0; lane < frames.count; lane++) {
      uint8_t* part = frames.first + lane * frames.stride + at;
      const __m256i values = load(part + stage.value), gates = load(part + stage.gate);
      const __m256i states =
          _mm256_and_si256(_mm256_srli_epi16(load(part + stage.cells), 4), _mm256_set1_epi8(15));
      const __m256i difference = _mm256_sub_epi8(states, values);
      const __m256i gap = by_gate<Gates>(gaps, gates, _mm256_abs_epi8(difference));
      const __m256i next = _mm256_add_epi8(values, _mm256_sign_epi8(gap, difference));
      store(part + stage.cells, _mm256_or_si256(_mm256_slli_epi16(next, 4), next));
      store(part + stage.target, _mm256_shuffle_epi8(levels, next));
    }
  }
}

void table(const Table& stage, Frames frames) {
  if (!stage.gaps) return any_table(stage, frames);
  (stage.gates == kFewGates ? gap_table<kFewGates> : gap_table<kManyGates>)(stage, frames);
}

template <int Gates>
void gating_with(const Gating stage, Frames frames) {
  for (int lane = 0; lane < frames.count; lane++) {
    for (uint8_t *part = frames[lane], *stop = part + stage.width; part < stop; part += 32)
      store(part + stage.target,
            by_gate<Gates>(stage.levels, load(part + stage.gate), load(part + stage.source)));
  }
}

void gating(const Gating& stage, Frames frames) {
  (stage.gates == kFewGates ? gating_with<kFewGates> : gating_with<kManyGates>)(stage, frames);
}

}  // namespace

const Kernel kAvx2Kernel = {
    "avx2",        tiled_sparse_sum<Avx2>, quantise,        table, gating, tiled_softmax<Avx2>,
    vector_powers, vector_copy<__m256i>,   &kAvx2TreeKernel};

}  // namespace lutlm
