functions {
  vector change(real t, vector level, real vmax, real km) {
    return -vmax * level ./ (km + level);
  }
}
data {
  int N;
  array[N] real time;
  vector[N] y;
}
parameters {
  real<lower=0> vmax, km, sigma;
}
transformed parameters {
  array[N] real level = ode_rk45(change, [10]', 0, time, vmax, km)[:, 1];
}
model {
  vmax ~ lognormal(0.5, 0.5);
  km ~ lognormal(1, 0.5);
  sigma ~ normal(0, 0.5);
  y ~ normal(level, sigma);
}
generated quantities {
  array[N] real y_rep = normal_rng(level, sigma);
}
