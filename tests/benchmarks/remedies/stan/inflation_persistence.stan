data {
  int T, R;
  array[T] vector[R] inflation;
  int non_centre;
}
parameters {
  real target_rate, mean_persistence;
  real<lower=0> persistence_sd, sigma;
  vector<offset=(non_centre ? mean_persistence : 0),
         multiplier=(non_centre ? persistence_sd : 1)>[R] persistence_logit;
}
transformed parameters {
  vector[R] persistence = inv_logit(persistence_logit);
}
model {
  target_rate ~ normal(2, 1);
  mean_persistence ~ normal(0, 1);
  persistence_sd ~ normal(0, 0.5);
  sigma ~ normal(0, 1);
  persistence_logit ~ normal(mean_persistence, persistence_sd);
  for (t in 2:T)
    inflation[t] ~ normal(target_rate + persistence .* (inflation[t - 1] - target_rate), sigma);
}
generated quantities {
  vector[R] half_life = -log2() ./ log(persistence);
  array[R] real forecast = normal_rng(target_rate + persistence .* (inflation[T] - target_rate), sigma);
}
