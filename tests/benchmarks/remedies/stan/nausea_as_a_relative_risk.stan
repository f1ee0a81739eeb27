data {
  int N;
  vector[N] dose, frail;
  array[N] int y;
  int bound;
}
parameters {
  real b_dose, b_frail;
  real<upper=(bound ? -max(b_dose * dose + b_frail * frail) : positive_infinity())> log_risk;
}
transformed parameters {
  vector[N] risk = exp(log_risk + b_dose * dose + b_frail * frail);
}
model {
  log_risk ~ normal(-1, 1);
  b_dose ~ normal(0, 1);
  b_frail ~ normal(0, 1);
  y ~ bernoulli(risk);
}
generated quantities {
  real relative_risk = exp(b_dose);
}
