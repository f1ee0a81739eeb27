data {
  int N;
  vector[N] cover;
  array[N] int nests;
  int add_prior;
}
parameters {
  real alpha, b_cover;
  real<lower=0> phi;
}
model {
  alpha ~ normal(0, 3);
  b_cover ~ normal(0, 1);
  if (add_prior) phi ~ gamma(2, 0.1);
  nests ~ neg_binomial_2_log(alpha + b_cover * cover, phi);
}
generated quantities {
  vector[N] expected = exp(alpha + b_cover * cover);
}
