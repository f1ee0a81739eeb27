data {
  int N, J;
  array[N] int unit, y;
  vector[N] period, on, days;
  int non_centre;
}
parameters {
  real base, trend, checklist;
  real<lower=0> unit_sd, period_sd;
  vector[J] unit_z;
  vector<multiplier=(non_centre ? period_sd : 1)>[N] unit_period;
}
transformed parameters {
  vector[N] log_rate = base + trend * period + checklist * on
                       + unit_sd * unit_z[unit] + unit_period;
}
model {
  base ~ normal(1, 1);
  trend ~ normal(0, 0.3);
  checklist ~ normal(0, 1);
  unit_sd ~ normal(0, 0.5);
  period_sd ~ normal(0, 0.3);
  unit_z ~ std_normal();
  unit_period ~ normal(0, period_sd);
  y ~ poisson_log(log(days) + log_rate);
}
generated quantities {
  real rate_ratio = exp(checklist);
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = poisson_log_lpmf(y[n] | log(days[n]) + log_rate[n]);
}
