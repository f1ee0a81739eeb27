data {
  int N, L;
  array[N] int litter;
  vector[N] treated, time, died;
  int non_centre;
}
parameters {
  real<lower=0> shape, frailty_sd;
  real log_rate, b_treated;
  vector<multiplier=(non_centre ? frailty_sd : 1)>[L] frailty;
}
transformed parameters {
  vector[N] log_lik;
  {
    vector[N] log_cumulative = log_rate + b_treated * treated + frailty[litter] + shape * log(time);
    log_lik = died .* (log(shape) + log_cumulative - log(time)) - exp(log_cumulative);
  }
}
model {
  shape ~ lognormal(0, 0.5);
  frailty_sd ~ normal(0, 0.5);
  log_rate ~ normal(0, 2);
  b_treated ~ normal(0, 1);
  frailty ~ normal(0, frailty_sd);
  target += log_lik;
}
generated quantities {
  real hazard_ratio = exp(b_treated);
}
