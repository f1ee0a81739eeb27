data {
  int N;
  vector[N] age, exposed;
  array[N] int y;
  int add_prior;
}
parameters {
  real alpha, b_age, b_exposed;
}
transformed parameters {
  vector[N] eta = alpha + b_age * age + b_exposed * exposed;
}
model {
  if (add_prior) b_exposed ~ normal(0, 2.5);
  y ~ bernoulli_logit(eta);
}
generated quantities {
  array[N] int y_rep = bernoulli_logit_rng(eta);
}
