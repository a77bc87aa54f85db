// Loops::split_lines. Compiled once per instruction set.
#if defined(FT_CPU_SPLIT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FT_CPU_SPLIT_INL
#undef FT_CPU_SPLIT_INL
#else
#define FT_CPU_SPLIT_INL
#endif

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {

// From adjacent values in kPhases vectors, to a vector for each remainder.
template <int kPhases, class Sum>
HWY_INLINE void sort_by_phase([[maybe_unused]] Vector<Sum> (&v)[kPhases]) {
#if HWY_TARGET != HWY_SCALAR
  const Tag<Sum> d;
  if constexpr (kPhases == 3) {
    // Three and the lanes have no common factor, so the values of one phase all lie in different lanes.
    const hn::RebindToSigned<Tag<Sum>> di;
    using Index = hn::TFromD<decltype(di)>;
    static constexpr auto kTable = [] {
      struct {
        Index vector_of_lane[3][kLanes<Sum>], lane_of_value[3][kLanes<Sum>];
      } table{};
      for (Index i = 0; i < 3 * kLanes<Sum>; ++i) {
        table.vector_of_lane[i % 3][i % kLanes<Sum>] = i / kLanes<Sum>;
        table.lane_of_value[i % 3][i / 3] = i % kLanes<Sum>;
      }
      return table;
    }();
    const Vector<Sum> given[3]{v[0], v[1], v[2]};
    for (int p = 0; p < 3; ++p) {
      const auto from = hn::LoadU(di, kTable.vector_of_lane[p]);
      auto picked = hn::IfThenElse(hn::RebindMask(d, hn::Eq(from, hn::Set(di, 1))), given[1], given[0]);
      picked = hn::IfThenElse(hn::RebindMask(d, hn::Eq(from, hn::Set(di, 2))), given[2], picked);
      v[p] = hn::TableLookupLanes(picked, hn::IndicesFromVec(d, hn::LoadU(di, kTable.lane_of_value[p])));
    }
  } else {
    for (int round = 1; round < kPhases; round *= 2) {
      Vector<Sum> given[kPhases];
      for (int p = 0; p < kPhases; ++p) given[p] = v[p];
      for (int p = 0; p < kPhases; p += 2) {
        v[p / 2] = hn::ConcatEven(d, given[p + 1], given[p]);
        v[(kPhases + p) / 2] = hn::ConcatOdd(d, given[p + 1], given[p]);
      }
    }
  }
#endif
}

template <int kPhases, class T>
HWY_INLINE void split_block(const T* from, Accumulator<T>* to, const i64 (&places)[kPhases]) {
  const Tag<T> d;
  Vector<T> v[kPhases];
  for (int p = 0; p < kPhases; ++p) v[p] = load(d, from + p * kLanes<T>);
  sort_by_phase<kPhases, Accumulator<T>>(v);
  for (int p = 0; p < kPhases; ++p) hn::StoreU(v[p], d, to + places[p]);
}

// A block is kPhases vectors of elements. A line's last block may overlap the one before it.
template <int kPhases, class T>
void split_blocks(Source in, Target out, i64 lines, i64 length, const Phases& given) {
  const Phases phases{kPhases, given.step, given.first};
  const i64 last = length - kPhases * kLanes<T>;
  i64 places[kPhases], last_places[kPhases];
  for (int p = 0; p < kPhases; ++p) {
    places[p] = phases.place(p);
    last_places[p] = phases.place(last + p);
  }
  for (i64 line = 0; line < lines; ++line) {
    const T* const from = static_cast<const T*>(in.start) + line * in.step;
    auto* const to = static_cast<Accumulator<T>*>(out.start) + line * out.step;
    for (i64 i = 0; i * kPhases < last; i += kLanes<T>) split_block(from + i * kPhases, to + i, places);
    split_block(from + last, to, last_places);
  }
}

// A piece of the line stays in the first cache while each phase takes its values from it.
template <class T>
void split_singly(const T* from, i64 stride, Accumulator<T>* to, i64 length, const Phases& phases) {
  const i64 piece = 512 * phases.count;
  for (i64 start = 0; start < length; start += piece) {
    const i64 end = std::min(start + piece, length);
    for (i64 first = start; first < std::min(start + phases.count, end); ++first) {
      Accumulator<T>* place = to + phases.place(first);
#pragma GCC unroll 8
      for (i64 i = first; i < end; i += phases.count) *place++ = widen(from[i * stride]);
    }
  }
}

template <class T>
void split_lines(const Source& in, const Target& out, i64 lines, i64 length, const Phases& phases) {
  if (splits_by_vectors(phases.count, length, in.stride, kLanes<T>)) {
    if (phases.count == 2) return split_blocks<2, T>(in, out, lines, length, phases);
    if (phases.count == 3) return split_blocks<3, T>(in, out, lines, length, phases);
    return split_blocks<4, T>(in, out, lines, length, phases);
  }
  for (i64 line = 0; line < lines; ++line) {
    split_singly(static_cast<const T*>(in.start) + line * in.step, in.stride,
                 static_cast<Accumulator<T>*>(out.start) + line * out.step, length, phases);
  }
}

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
