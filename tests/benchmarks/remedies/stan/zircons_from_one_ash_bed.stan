data {
  int N;
  vector[N] date, error;
  int non_centre;
}
parameters {
  real mean_age;
  real<lower=0> dispersion;
  vector<offset=(non_centre ? mean_age : 0), multiplier=(non_centre ? dispersion : 1)>[N] grain_age;
}
model {
  mean_age ~ normal(28, 5);
  dispersion ~ normal(0, 0.5);
  grain_age ~ normal(mean_age, dispersion);
  date ~ normal(grain_age, error);
}
generated quantities {
  real youngest = min(grain_age);
  real crystallisation_span = max(grain_age) - youngest;
}
