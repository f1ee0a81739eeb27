data {
  int N;
  vector[N] time, load;
  int bound;
}
parameters {
  real<lower=0, upper=(bound ? min(time) : positive_infinity())> threshold;
  real log_rate, load_effect;
}
model {
  threshold ~ normal(0, 10);
  log_rate ~ normal(0, 2);
  load_effect ~ normal(0, 1);
  time - threshold ~ exponential(exp(log_rate + load_effect * load));
}
generated quantities {
  real median_life = threshold + log2() * exp(-log_rate);
  vector[N] hazard = exp(log_rate + load_effect * load);
}
