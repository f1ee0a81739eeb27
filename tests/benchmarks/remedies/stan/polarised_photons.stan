data {
  int N;
  vector[N] angle;
  real modulation;
  int bound;
}
parameters {
  real<lower=0, upper=(bound ? 1 : positive_infinity())> polarisation;
  real<lower=-pi() / 4, upper=pi() / 4> phase;
}
model {
  polarisation ~ beta(1, 1);
  target += log1p(modulation * polarisation * cos(2 * (angle - phase)));
}
generated quantities {
  real stokes_q = polarisation * cos(2 * phase);
  real stokes_u = polarisation * sin(2 * phase);
}
