data {
  int N;
  vector[N] minutes, y;
  int identify;
}
parameters {
  real<lower=0> clearance, volume, peak, sigma;
}
transformed parameters {
  real rate = clearance / volume;
  vector[N] fitted = log(peak) - rate * minutes;
}
model {
  // The dose is unknown, so the data speak of the ratio alone, unless the volume is measured.
  clearance ~ lognormal(0, 3);
  volume ~ lognormal(2, identify ? 0.005 : 3);
  peak ~ lognormal(3, 2);
  sigma ~ normal(0, 0.5);
  y ~ normal(fitted, sigma);
}
