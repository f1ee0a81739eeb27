data {
  int N;
  vector[N] traffic, wet;
  array[N] int count;
  int bound;
}
parameters {
  real<lower=(bound ? 0 : negative_infinity())> base;
  real<lower=0> slope;
  real wet_effect;
}
transformed parameters {
  vector[N] rate = (base + slope * traffic) .* exp(wet_effect * wet);
}
model {
  base ~ normal(0, 2);
  slope ~ normal(0, 5);
  wet_effect ~ normal(0, 1);
  count ~ poisson(rate);
}
generated quantities {
  real wet_ratio = exp(wet_effect);
}
