data {
  int T, G;
  array[G] int obligors;
  array[T, G] int defaults;
  int non_centre;
}
parameters {
  vector[G] threshold;
  real<lower=0> cycle_sd;
  vector<multiplier=(non_centre ? cycle_sd : 1)>[T] cycle;
}
model {
  threshold ~ normal(-2, 1);
  cycle_sd ~ normal(0, 0.3);
  cycle ~ normal(0, cycle_sd);
  for (t in 1:T)
    defaults[t] ~ binomial(obligors, Phi(threshold + cycle[t]));
}
generated quantities {
  real asset_correlation = square(cycle_sd) / (1 + square(cycle_sd));
  vector[G] long_run_pd = Phi(threshold * sqrt(1 - asset_correlation));
  vector[G] stressed_pd = Phi(threshold + 3.09 * cycle_sd);
}
