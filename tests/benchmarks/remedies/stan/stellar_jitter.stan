data {
  int N;
  vector[N] phase;
  vector[N] error;
  vector[N] velocity;
  int bound;
}
parameters {
  real drift;
  real sine;
  real cosine;
  real<lower=(bound ? 0 : negative_infinity())> jitter_variance;
}
transformed parameters {
  vector[N] orbit = drift + sine * sin(phase) + cosine * cos(phase);
}
model {
  [drift, sine, cosine] ~ normal(0, 10);
  jitter_variance ~ exponential(0.5);
  velocity ~ normal(orbit, sqrt(square(error) + jitter_variance));
}
generated quantities {
  real amplitude = hypot(sine, cosine);
}
