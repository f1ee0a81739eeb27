data {
  int T;
  vector[T] y;
}
parameters {
  real<lower=0, upper=1> alpha;
  real drift, first_level;
  real<lower=0> sigma;
}
transformed parameters {
  vector[T] predicted;
  predicted[1] = first_level;
  for (t in 2:T) predicted[t] = drift + alpha * y[t - 1] + (1 - alpha) * predicted[t - 1];
}
model {
  alpha ~ beta(2, 2);
  drift ~ normal(0, 1);
  first_level ~ normal(10, 5);
  sigma ~ normal(0, 2);
  y ~ normal(predicted, sigma);
}
generated quantities {
  real forecast = normal_rng(drift + alpha * y[T] + (1 - alpha) * predicted[T], sigma);
}
