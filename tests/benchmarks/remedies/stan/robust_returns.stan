data {
  int N;
  vector[N] market, y;
  int add_prior;
}
parameters {
  real mu, beta;
  real<lower=0> sigma;
  real<lower=1> nu;
}
model {
  mu ~ normal(0, 1);
  beta ~ normal(1, 1);
  sigma ~ normal(0, 2);
  if (add_prior) nu ~ gamma(2, 0.1);
  y ~ student_t(nu, mu + beta * market, sigma);
}
generated quantities {
  vector[N] abnormal = y - mu - beta * market;
}
