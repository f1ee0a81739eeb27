data {
  int N, J;
  array[N] int station;
  vector[N] years, failed;
  int non_centre;
}
parameters {
  real baseline, ageing;
  real<lower=0> station_sd;
  vector<multiplier=(non_centre ? station_sd : 1)>[J] station_effect;
}
transformed parameters {
  vector[N] log_rate = baseline + station_effect[station];
  vector[N] log_lik = failed .* (log_rate + ageing * years)
                      - exp(log_rate) .* expm1(ageing * years) / ageing;
}
model {
  baseline ~ normal(-1, 1.5);
  ageing ~ normal(0, 0.5);
  station_sd ~ normal(0, 0.5);
  station_effect ~ normal(0, station_sd);
  target += sum(log_lik);
}
