parameters {
  real mu;
  real<lower=0> sigma;
  vector[2] theta;
}
model {
  mu ~ normal(0, 1);
  sigma ~ lognormal(0, 0.3);
  theta ~ normal([10, 20], 1);
}
generated quantities {
  matrix[2, 3] m;
  for (i in 1:2) for (j in 1:3) m[i, j] = normal_rng(10 * i + j, 0.1);
  tuple(real, array[2] real) pair = (normal_rng(1, 0.1), normal_rng([2, 3], 0.1));
  complex z = to_complex(normal_rng(4, 0.1), normal_rng(5, 0.1));
}
