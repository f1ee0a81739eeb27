data {
  int N;
  vector[N] tau, dof, allan;
  int bound;
}
parameters {
  real<lower=0> white, flicker;
  real<lower=(bound ? 0 : negative_infinity())> rate_walk;
}
transformed parameters {
  vector[N] expected = square(white) ./ tau + square(flicker) + square(rate_walk) * tau / 3;
}
model {
  white ~ lognormal(0, 1);
  flicker ~ lognormal(-1, 1);
  rate_walk ~ exponential(5);
  allan ~ gamma(dof / 2, dof ./ (2 * expected));
}
generated quantities {
  real bias_instability = flicker / 0.664;
  vector[N] allan_deviation = sqrt(expected);
}
