data {
  int N;
  vector[N] dose, smoker, years;
  array[N] int cases;
  int bound;
}
parameters {
  real<lower=(bound ? 0 : negative_infinity())> background;
  real<lower=0> potency;
  real b_smoker;
}
transformed parameters {
  vector[N] expected = years .* (background + potency * dose) .* exp(b_smoker * smoker);
}
model {
  background ~ normal(0, 1);
  potency ~ normal(0, 2);
  b_smoker ~ normal(0, 1);
  cases ~ poisson(expected);
}
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = poisson_lpmf(cases[n] | expected[n]);
}
