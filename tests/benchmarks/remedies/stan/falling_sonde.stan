data {
  int N;
  vector[N] time;
  vector[N] y;
}
parameters {
  real<lower=0> drag;
  real height;
  real<lower=0> sigma;
}
transformed parameters {
  vector[N] altitude = height - log(cosh(sqrt(9.81 * drag) * time)) / drag;
}
model {
  drag ~ lognormal(-3.5, 1);
  height ~ normal(250, 100);
  sigma ~ normal(0, 5);
  y ~ normal(altitude, sigma);
}
generated quantities {
  real terminal_speed = sqrt(9.81 / drag);
}
