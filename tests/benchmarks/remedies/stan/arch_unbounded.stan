data {
  int T;
  vector[T] y;
  int bound;
}
parameters {
  real mu, phi;
  real<lower=0> omega;
  real<lower=(bound ? 0 : negative_infinity()), upper=(bound ? 1 : positive_infinity())> arch;
}
transformed parameters {
  vector[T - 1] residual = y[2:] - mu - phi * y[:T - 1];
}
model {
  mu ~ normal(0, 1);
  phi ~ normal(0, 0.5);
  omega ~ normal(0, 2);
  arch ~ beta(1, 3);
  residual[2:] ~ normal(0, sqrt(omega + arch * square(residual[:T - 2])));
}
generated quantities {
  real forecast = normal_rng(mu + phi * y[T], sqrt(omega + arch * square(residual[T - 1])));
}
