data {
  int T;
  array[T] int sales;
}
parameters {
  real<lower=0> innovation, imitation, market, dispersion;
}
transformed parameters {
  vector[T] expected;
  {
    vector[T + 1] fading = exp(-(innovation + imitation) * linspaced_vector(T + 1, 0, T));
    vector[T + 1] waiting = fading ./ (innovation + imitation * fading) * (innovation + imitation);
    expected = market * (head(waiting, T) - tail(waiting, T));
  }
}
model {
  innovation ~ lognormal(-4, 1);
  imitation ~ lognormal(-1, 0.7);
  market ~ lognormal(10, 1);
  dispersion ~ lognormal(4, 1);
  sales ~ neg_binomial_2(expected, dispersion);
}
generated quantities {
  real peak_time = log(imitation / innovation) / (innovation + imitation);
}
