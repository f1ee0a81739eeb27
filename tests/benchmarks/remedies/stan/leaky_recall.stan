data {
  int N, trials;
  vector[N] delay;
  array[N] int recalled;
  int bound;
}
parameters {
  real<lower=(bound ? 0 : negative_infinity()), upper=(bound ? 1 : positive_infinity())> retained;
  real<lower=0, upper=1> learnt;
  real<lower=0> decay;
}
transformed parameters {
  vector[N] recall = retained + (1 - retained) * learnt * exp(-decay * delay);
}
model {
  retained ~ beta(1, 4);
  learnt ~ beta(4, 2);
  decay ~ lognormal(-1, 1);
  recalled ~ binomial(trials, recall);
}
generated quantities {
  real half_life = log(2) / decay;
}
