data {
  int N;
  vector[N] distance;
  real width, km;
  int add_prior;
}
parameters {
  real log_density;
  real<lower=0> reach;
}
transformed parameters {
  // The integral of a half-normal detection function across one side of the strip.
  real half_width = reach * sqrt(pi() / 2) * erf(width / (reach * sqrt2()));
}
model {
  log_density ~ normal(0, 2);
  if (add_prior) reach ~ lognormal(log(width), 0.7);
  target += -0.5 * dot_self(distance / reach) - N * log(half_width);
  N ~ poisson(exp(log_density) * 2 * half_width * km / 10);
}
generated quantities {
  real per_hectare = exp(log_density);
  real detected_share = half_width / width;
}
