// WebAssembly's SIMD. Its only dot product is of 16-bit numbers, so outputs are kept in 16 bits,
// and weights are widened as they are loaded.
#include <wasm_simd128.h>

#include "tree_loops.h"

namespace lutlm {
namespace {

struct WasmSet {
  using Bytes = v128_t;
  using Four = v128_t;
  struct Outputs {
    v128_t low, high;
  };

  static Bytes all(int byte) { return wasm_u8x16_splat(static_cast<uint8_t>(byte)); }
  static Bytes low(Bytes bytes) { return wasm_v128_and(bytes, all(15)); }
  static Bytes high(Bytes bytes) { return low(wasm_u16x8_shr(bytes, 4)); }
  static Bytes nibbles(const uint8_t* at, int quarter) {
    const Bytes both = wasm_v128_load(at + quarter % 2 * 16);
    return quarter < 2 ? low(both) : high(both);
  }
  static void store_cells(uint8_t* at, Bytes states, Bytes gates) {
    wasm_v128_store(at, wasm_v128_or(wasm_i16x8_shl(states, 4), gates));
  }

  // There is no product of bytes, so they are multiplied as halves of words. It wraps.
  static Bytes times(Bytes a, Bytes b) {
    const Bytes lower = wasm_u16x8_splat(0x00FF);
    const Bytes even = wasm_v128_and(wasm_i16x8_mul(a, b), lower);
    return wasm_v128_or(even, wasm_i16x8_mul(wasm_u16x8_shr(a, 8), wasm_v128_andnot(b, lower)));
  }

  // With t = x + 8, the high nibble of t + t / 16 is x / 15 rounded, for every x up to 225.
  static Bytes blended(Bytes states, Bytes values, Bytes keeps) {
    const Bytes fifteen_values = wasm_i8x16_sub(wasm_i16x8_shl(values, 4), values);
    const Bytes total = wasm_i8x16_add(wasm_i8x16_add(all(8), fifteen_values),
                                       times(keeps, wasm_i8x16_sub(states, values)));
    return high(wasm_i8x16_add(total, high(total)));
  }

  static Outputs output(Bytes states, Bytes gates) {
    const Bytes centred = wasm_i8x16_sub(states, all(kMiddleState));
    return {wasm_i16x8_extmul_low_i8x16(centred, gates),
            wasm_i16x8_extmul_high_i8x16(centred, gates)};
  }

  static v128_t add(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
  static v128_t add_products(v128_t sums, const Outputs* outputs, const int8_t* weights) {
    LUTLM_UNROLL for (int i = 0; i < 4; i++, weights += 16) {
      sums = add(sums, add(wasm_i32x4_dot_i16x8(outputs[i].low, wasm_i16x8_load8x8(weights)),
                           wasm_i32x4_dot_i16x8(outputs[i].high, wasm_i16x8_load8x8(weights + 8))));
    }
    return sums;
  }
  static v128_t products(const Outputs* outputs, const int8_t* weights) {
    return add_products(wasm_i32x4_splat(0), outputs, weights);
  }
  static v128_t widened(v128_t sums) { return sums; }

  static v128_t paired(v128_t a, v128_t b) {
    return add(wasm_i32x4_shuffle(a, b, 0, 4, 1, 5), wasm_i32x4_shuffle(a, b, 2, 6, 3, 7));
  }
  static Four totals(v128_t a, v128_t b, v128_t c, v128_t d) {
    a = paired(a, b), c = paired(c, d);
    return add(wasm_i64x2_shuffle(a, c, 0, 2), wasm_i64x2_shuffle(a, c, 1, 3));
  }

  static Four four_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return wasm_u32x4_make(a, b, c, d);
  }
  static Four widened_bytes(const uint8_t* at) {
    return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(at)));
  }
  static Four entries_of(Four products, Four multipliers, Four offsets, Four sides) {
    const Four scaled = add(wasm_i32x4_mul(products, multipliers), offsets);
    const Four logits = wasm_i32x4_max(
        wasm_i32x4_min(wasm_i32x4_shr(scaled, kMultiplierBits), wasm_i32x4_splat(kLargestLogit)),
        wasm_i32x4_splat(-kLargestLogit));
    return add(add(logits, logits), sides);
  }
};

void load_lines(const void* first, int bytes) {
  for (int at = 0; at < bytes; at += kVectorBytes)
    LUTLM_TOUCH(static_cast<const char*>(first) + at);
}

// WebAssembly cannot prefetch. So a few tokens' rows and deepest nodes are first read in loops
// that are tight enough for their waits to overlap.
void walk(const TreeTables& tables, TreeStep* steps, int count, const uint8_t* cells,
          uint8_t* following) {
  constexpr int kGroup = 16, kLegsLoaded = 2;
  for (; count > 0; count -= kGroup, steps += kGroup, cells = following) {
    const int size = count < kGroup ? count : kGroup, slices = tables.slices;
    const Leg* legs[kGroup];
    for (int at = 0; at < size; at++) {
      load_lines(legs[at] = steps[at].leg, sizeof(Leg));
      load_lines(steps[at].row, slices * kSliceRowBytes);
    }
    // A single step's engine has read those nodes already.
    for (int round = 0; size > 1 && round < kLegsLoaded; round++) {
      for (int at = 0; at < size; at++) {
        const Leg& leg = *legs[at];
        load_lines(legs[at] = &tables.legs[leg.before], sizeof(Leg));
        for (int line = 0; line < slices; line++)
          for (const uint32_t start : leg.weights)
            load_lines(tables.weights + kWeightUnit * start + line * kSlice, 1);
      }
    }
    tree_walk<WasmSet>(tables, steps, size, cells, following);
  }
}

}  // namespace

const TreeKernel kWasmTreeKernel{0, walk, tree_entries<WasmSet>};

}  // namespace lutlm
