data {
  int J;
  vector[J] y, se;
  int non_centre;
}
parameters {
  real mu;
  real<lower=0> precision;
  vector<offset=(non_centre ? mu : 0), multiplier=(non_centre ? inv_sqrt(precision) : 1)>[J] theta;
}
transformed parameters {
  real tau = inv_sqrt(precision);
}
model {
  mu ~ normal(0, 2);
  precision ~ gamma(0.5, 0.0005);
  theta ~ normal(mu, tau);
  y ~ normal(theta, se);
}
generated quantities {
  real theta_new = normal_rng(mu, tau);
  vector[J] log_lik;
  for (j in 1:J) log_lik[j] = normal_lpdf(y[j] | theta[j], se[j]);
}
