// The recurrent activations, compiled as C++, GLSL and OpenCL C.
//
// The includer supplies `real` (a float or a vector of floats, with + - * /), CELL_FUNCTION, and on reals:
// splat(float), real_sigmoid, real_tanh, real_exp, real_softplus, real_abs, and if_less(a, b, then, otherwise).

// NaN passes through, which min and max do not promise.
CELL_FUNCTION real bounded(real x, float low, float high) {
  return if_less(x, splat(low), splat(low), if_less(splat(high), x, splat(high), x));
}

// `kind` is an ActivationKind.
CELL_FUNCTION real activate(int kind, float alpha, float beta, real x) {
  real zero = splat(0.0f);
  real one = splat(1.0f);
  if (kind == 0) return real_sigmoid(x);
  if (kind == 1) return real_tanh(x);
  if (kind == 2) return if_less(x, zero, zero, x);
  if (kind == 3) return splat(alpha) * x + splat(beta);
  if (kind == 4) return if_less(x, zero, splat(alpha) * x, x);
  if (kind == 5) return if_less(splat(alpha), x, x, zero);
  if (kind == 6) return splat(alpha) * real_tanh(splat(beta) * x);
  if (kind == 7) return bounded(splat(alpha) * x + splat(beta), 0.0f, 1.0f);
  if (kind == 8) return if_less(x, zero, splat(alpha) * (real_exp(x) - one), x);
  if (kind == 9) return x / (one + real_abs(x));
  if (kind == 10) return real_softplus(x);
  return bounded(x, alpha, beta);
}
