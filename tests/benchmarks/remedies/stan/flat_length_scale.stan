data {
  int N;
  array[N] real depth;
  vector[N] y;
  int add_prior;
}
parameters {
  real level;
  real<lower=0> amplitude, length_scale, sigma;
}
model {
  matrix[N, N] covariance = add_diag(gp_exp_quad_cov(depth, amplitude, length_scale), square(sigma));
  level ~ normal(0, 5);
  amplitude ~ normal(0, 1);
  sigma ~ normal(0, 1);
  if (add_prior) length_scale ~ inv_gamma(5, 8);
  y ~ multi_normal_cholesky(rep_vector(level, N), cholesky_decompose(covariance));
}
generated quantities {
  real signal_share = square(amplitude) / (square(amplitude) + square(sigma));
}
