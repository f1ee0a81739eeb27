data {
  int N;
  vector[N] stage, time;
  array[N] int relapsed;
  int bound;
}
parameters {
  real<lower=(bound ? 0 : negative_infinity()), upper=(bound ? 1 : positive_infinity())> cured;
  real<lower=0> shape;
  real log_scale, b_stage;
}
transformed parameters {
  vector[N] log_lik;
  for (n in 1:N) {
    real scale = exp(log_scale + b_stage * stage[n]);
    log_lik[n] = relapsed[n] ? log1m(cured) + weibull_lpdf(time[n] | shape, scale)
                             : log_mix(cured, 0, weibull_lccdf(time[n] | shape, scale));
  }
}
model {
  cured ~ beta(1, 3);
  shape ~ lognormal(0, 0.5);
  log_scale ~ normal(0, 1);
  b_stage ~ normal(0, 1);
  target += log_lik;
}
generated quantities {
  real median_time = exp(log_scale) * log(2) ^ inv(shape);
}
