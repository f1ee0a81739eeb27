data {
  int T;
  vector[T] outside, heating, y;
}
parameters {
  real<lower=0> insulation, heater_power, sigma;
  real first_temperature;
}
transformed parameters {
  vector[T] inside;
  inside[1] = first_temperature;
  for (t in 1:T - 1) {
    real settled = outside[t] + heater_power * insulation * heating[t];
    inside[t + 1] = settled + (inside[t] - settled) * exp(-1 / insulation);
  }
}
model {
  insulation ~ lognormal(2, 1);
  heater_power ~ lognormal(1, 1);
  first_temperature ~ normal(18, 5);
  sigma ~ normal(0, 1);
  y ~ normal(inside, sigma);
}
