// Loops::rows_to_columns and columns_to_rows. Compiled once per instruction set.
//
// Both take 16 bytes from each of a vector's worth of lines. The loads do the work across 16-byte blocks,
// which leaves only the cheap shuffles within them.
#if defined(FT_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FT_CPU_TRANSPOSE_INL
#undef FT_CPU_TRANSPOSE_INL
#else
#define FT_CPU_TRANSPOSE_INL
#endif

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {

template <class T>
using BlockTag = hn::CappedTag<Accumulator<T>, 16 / sizeof(Accumulator<T>)>;
template <class T>
inline constexpr i64 kBlock = hn::MaxLanes(BlockTag<T>{});

// A vector whose blocks come from `line`, and from every kBlock-th line after it.
template <class T, class D, class Lines>
HWY_INLINE hn::Vec<D> stacked([[maybe_unused]] D d, const Lines& lines, i64 line) {
  constexpr i64 kCount = hn::MaxLanes(D{});
  if constexpr (kCount == kBlock<T>) {
    return lines.block(line);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<D> half;
    return hn::Combine(d, stacked<T>(half, lines, line + kCount / 2), stacked<T>(half, lines, line));
#endif
  }
}

// out[i] gets element i of every line.
template <class T, class Lines>
HWY_INLINE void transpose(const Lines& lines, Vector<T> (&out)[kBlock<T>]) {
  const Tag<T> d;
  for (i64 i = 0; i < kBlock<T>; ++i) out[i] = stacked<T>(d, lines, i);
#if HWY_TARGET != HWY_SCALAR
  for (i64 round = 1; round < kBlock<T>; round *= 2) {
    Vector<T> interleaved[kBlock<T>];
    for (i64 i = 0; i < kBlock<T> / 2; ++i) {
      interleaved[2 * i] = hn::InterleaveLower(d, out[i], out[i + kBlock<T> / 2]);
      interleaved[2 * i + 1] = hn::InterleaveUpper(d, out[i], out[i + kBlock<T> / 2]);
    }
    for (i64 i = 0; i < kBlock<T>; ++i) out[i] = interleaved[i];
  }
#endif
}

template <class T>
struct RowBlocks {
  const void* const* rows;
  i64 column;

  [[nodiscard]] HWY_INLINE auto block(i64 row) const {
    return load(BlockTag<T>{}, static_cast<const T*>(rows[row]) + column);
  }
};

// Those past the last column repeat it.
template <class Sum, bool kFew>
struct ColumnBlocks {
  const Sum* sums;
  i64 step;
  i64 last;

  [[nodiscard]] HWY_INLINE auto block(i64 column) const {
    return hn::Load(BlockTag<Sum>{}, sums + (kFew ? std::min(column, last) : column) * step);
  }
};

template <class T>
void rows_to_columns(const void* const* rows, i64 count, i64 stride, i64 columns, void* target,
                     Prefetcher& ahead) {
  auto* const sums = static_cast<Accumulator<T>*>(target);
  if (stride != 1 || columns < kBlock<T>) {
    for (i64 row = 0; row < count; ++row) {
      for (i64 x = 0; x < columns; ++x)
        sums[x * count + row] = widen(static_cast<const T*>(rows[row])[x * stride]);
    }
    return;
  }
  const i64 share = ahead.share(kTransposeWork * kBlock<T> * count / kLanes<T>);
  for (i64 at = 0; at < columns; at += kBlock<T>) {
    const i64 x = pulled_in(at, kBlock<T>, columns);
    ahead.fetch(share);
    for (i64 row = 0; row < count; row += kLanes<T>) {
      Vector<T> out[kBlock<T>];
      transpose<T>(RowBlocks<T>{rows + row, x}, out);
      for (i64 i = 0; i < kBlock<T>; ++i) hn::Store(out[i], Tag<T>{}, sums + (x + i) * count + row);
    }
  }
}

// kFew: the rows are shorter than a vector, or not contiguous.
template <class T, bool kFew>
HWY_INLINE void write_rows(const Accumulator<T>* sums, i64 columns, void* const* rows, i64 count, i64 stride,
                           Prefetcher& ahead) {
  const i64 share = ahead.share(kTransposeWork * count);
  for (i64 at = 0; at < columns; at += kLanes<T>) {
    const i64 x = pulled_in(at, kLanes<T>, columns);
    ahead.fetch(share);
    for (i64 row = 0; row < count; row += kBlock<T>) {
      Vector<T> out[kBlock<T>];
      transpose<T>(ColumnBlocks<Accumulator<T>, kFew>{sums + x * count + row, count, columns - 1}, out);
      for (i64 i = 0; i < kBlock<T>; ++i) {
        T* const line = static_cast<T*>(rows[row + i]);
        kFew ? store_some(out[i], Tag<T>{}, line + x * stride, columns, stride)
             : store(out[i], Tag<T>{}, line + x);
      }
    }
  }
}

template <class T>
void columns_to_rows(const void* source, i64 columns, void* const* rows, i64 count, i64 stride,
                     Prefetcher& ahead) {
  const auto* const sums = static_cast<const Accumulator<T>*>(source);
  if (stride != 1 || columns < kLanes<T>)
    return write_rows<T, true>(sums, columns, rows, count, stride, ahead);
  write_rows<T, false>(sums, columns, rows, count, stride, ahead);
}

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
