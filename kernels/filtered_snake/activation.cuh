// Snake and its derivative, for the GPU's kernels.
//
// Constants: kType, kBackward, kLogscale, and the types kUpType, kDownType, kAlphaType, kBetaType,
// kAlphaGradientType and kBetaGradientType.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/filtered_snake/stage.cuh"

namespace ft {

using T = Element<kType>;
using Sum = Accumulator<T>;
using UpTap = Element<kUpType>;
using DownTap = Element<kDownType>;
using Alpha = Element<kAlphaType>;
using Beta = Element<kBetaType>;
using AlphaGradient = Element<kAlphaGradientType>;
using BetaGradient = Element<kBetaGradientType>;

template <class Stored>
FT_INLINE Sum as_sum(Stored value) {
  return static_cast<Sum>(widen(value));
}

FT_INLINE Snake<Sum> snake_of(Alpha alpha, Beta beta, double eps) {
  const Sum a = kLogscale ? exp(as_sum(alpha)) : as_sum(alpha);
  const Sum b = kLogscale ? exp(as_sum(beta)) : as_sum(beta);
  return {a, b, 1 / (b + static_cast<Sum>(eps))};
}

FT_INLINE float sine(float angle) { return hardware_sine(angle); }
FT_INLINE float cosine(float angle) { return hardware_cosine(angle); }
FT_INLINE double sine(double angle) { return sin(angle); }
FT_INLINE double cosine(double angle) { return cos(angle); }

// The gradients of alpha and beta divide by b, so they need a sine whose error shrinks with the angle. Below
// one half, this polynomial is within two roundoffs of it.
FT_INLINE float relative_sine(float angle) {
  const float square = angle * angle;
  const float series = angle * (1 + square * (-0.16666135F + square * 0.00826454F));
  return square < 0.25F ? series : hardware_sine(angle);
}
FT_INLINE double relative_sine(double angle) { return sin(angle); }

FT_INLINE Sum activate(const Snake<Sum>& snake, Sum u) {
  const Sum s = sine(snake.a * u);
  return u + s * s * snake.inverse;
}

// Gives the gradient of u from w, that of v. Adds to the two sums that Snake's gradients take.
FT_INLINE Sum differentiate(const Snake<Sum>& snake, Sum u, Sum w, Sum (&totals)[2]) {
  const Sum s = relative_sine(snake.a * u);
  const Sum weighted = w * s;
  const Sum product = weighted * cosine(snake.a * u);
  totals[0] += product * u;
  totals[1] += weighted * s;
  return w + product * (2 * snake.a * snake.inverse);
}

FT_INLINE void store_gradients(const Snake<Sum>& snake, const Sum (&totals)[2], AlphaGradient* alpha,
                               BetaGradient* beta) {
  *alpha = narrow<AlphaGradient>(snake.alpha_gradient(totals[0], kLogscale));
  *beta = narrow<BetaGradient>(snake.beta_gradient(totals[1], kLogscale));
}

// Takes the totals of part `part` of the `parts` of a channel. A lone part gives the gradients; else sum.cuh
// adds up `partials`.
FT_INLINE void store_part(const Snake<Sum>& snake, const Sum (&totals)[2], i64 part, i64 parts, Sum* partials,
                          AlphaGradient* alpha_gradient, BetaGradient* beta_gradient, i64 channel) {
  if (parts == 1) {
    store_gradients(snake, totals, alpha_gradient + channel, beta_gradient + channel);
  } else {
    store_pack<2>(partials + 2 * (channel * parts + part), totals);
  }
}

// Ends a block of the backward that is one such part.
FT_INLINE void finish_part(const Snake<Sum>& snake, Sum (&totals)[2], Sum* scratch, i64 part, i64 parts,
                           Sum* partials, AlphaGradient* alpha_gradient, BetaGradient* beta_gradient,
                           i64 channel) {
  sum_over_block(totals, scratch);
  if (thread_index() == 0)
    store_part(snake, totals, part, parts, partials, alpha_gradient, beta_gradient, channel);
}

}  // namespace ft
